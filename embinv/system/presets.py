"""Well-known embedders on the Hugging Face Hub. None has been run here on its real weights."""

from dataclasses import dataclass

from embinv._util.hub import HubFile
from embinv.system.runtime import Scaling


@dataclass(frozen=True)
class Preset:
    title: str
    licence: str
    file: HubFile
    scaling: Scaling = Scaling()
    length: int = 512


PRESETS = {
    "arcface-r100": Preset(
        "ArcFace R100 of the ONNX Model Zoo, which has other weights than the paper's",
        "the ONNX Model Zoo's terms; it was trained on MS-Celeb-1M, whose images were for non-commercial research",
        HubFile(
            "onnxmodelzoo/arcfaceresnet100-8",
            "arcfaceresnet100-8.onnx",
            "f3a6bc281e72f88862f5748b53be3d76b3b48f8f1ab1f4a537941bdc4e1b01da",
        ),
        Scaling(mean=(0.0,), std=(1.0,)),
    ),
    "buffalo-l": Preset(
        "ArcFace R50 (InsightFace buffalo_l)",
        "non-commercial research only",
        HubFile(
            "immich-app/buffalo_l",
            "recognition/model.onnx",
            "4c06341c33c2ca1f86781dab0e829f88ad5b64be9fba56e56bc9ebdefc619e43",
        ),
    ),
    "buffalo-s": Preset(
        "InsightFace's small model w600k_mbf (buffalo_s and buffalo_sc)",
        "non-commercial research only",
        HubFile(
            "immich-app/buffalo_s",
            "recognition/model.onnx",
            "9cc6e4a75f0e2bf0b1aed94578f144d15175f357bdc05e815e5c4a02b319eb4f",
        ),
    ),
    "sface": Preset(
        "SFace, of OpenCV's model zoo",
        "Apache-2.0",
        HubFile(
            "opencv/face_recognition_sface",
            "face_recognition_sface_2021dec.onnx",
            "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
        ),
        Scaling(mean=(0.0,), std=(1.0,)),
        length=128,
    ),
    "auraface": Preset(
        "AuraFace",
        "Apache-2.0",
        HubFile(
            "fal/AuraFace-v1", "glintr100.onnx", "a7933ea5330113b01c9b60351d8f4c33003f145d8470ac5f0e52ee2effe25c60"
        ),
    ),
}
