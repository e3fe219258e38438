import pytest
from PIL import Image
from playwright.sync_api import expect

import embinv
from embinv.pipeline.reconstruction import reconstruct


def cell(page, name, level):
    page.wait_for_selector('#grid[aria-busy="false"]', timeout=240_000)
    return page.locator(f"#protection-{name} [data-level={level}]")


def test_each_cell_says_who_won_and_only_a_measured_hold_is_green(page):
    page.goto("/?tab=compare&pairs=8")
    expect(page.locator("#compare-answer")).to_be_in_viewport(ratio=1)
    expect(page.locator("#answer-found")).to_contain_text("CKKS encryption held against every attacker")
    expect(page.locator("#answer-found")).to_contain_text("sign-flip is not measured")
    expect(cell(page, "sign-flip", "template")).to_have_attribute("data-tone", "open")  # It is a plugin's.
    expect(cell(page, "sign-flip", "key")).to_contain_text("Attacker wins")
    expect(cell(page, "mlp-hash", "pairs")).to_contain_text("Missed, but not safe")
    expect(cell(page, "ckks", "pairs")).to_have_attribute("data-tone", "held")
    expect(page.locator("#protection-ckks .costs")).to_contain_text("236 kB")
    page.click("#protection-sign-flip .name")
    expect(page.locator("#details-errors")).to_contain_text("--protection sign-flip --plugin mine.py --save")
    with page.expect_download() as download:
        page.click("#save-grid")
    assert Image.open(download.value.path()).size[0] == 10 + 10 * 178


@pytest.mark.parametrize(
    ("database", "linking", "words"),
    [
        ("unproven", "broken", "X gave no face away here, but anybody can tell"),
        ("unproven", "unproven", "X is unproven"),
        ("untested", "untested", "X is not measured"),
    ],
)
def test_a_row_that_can_be_linked_or_is_unproven_is_not_said_to_hold(database, linking, words, page):
    page.goto("/")
    verdicts = {"template": "held", "several": "held", "database": database, "pairs": database}
    row = {"protection": {"title": "X"}, "measured": {"verdicts": verdicts, "linking": {"verdict": linking}}}
    said = page.evaluate("async (row) => (await import('/embinv/static/answer.js')).findings([row])", row)
    assert said.startswith(words) and "held" not in said


def test_a_rows_settings_and_cell_are_in_the_link_and_its_face_is_the_librarys(page, system, portrait):
    page.goto("/?tab=compare")
    cell(page, "biohash", "pairs").click()
    page.select_option("#details-settings select", "128")
    page.goto(page.url)
    expect(page.locator("#details-size")).to_have_text("The stored template: 128 numbers")
    expect(page.locator("#protection-biohash .changes")).to_have_text("bits 128")
    expect(cell(page, "biohash", "pairs")).to_have_attribute("aria-pressed", "true")
    page.set_input_files(".compare-top input", portrait("hopper"))
    attack = page.inner_text("#details-cell").rpartition("(")[2].rstrip(")")
    [embedding] = system.embed(embinv.align(embinv.read_photo(portrait("hopper")))[None])
    [wanted] = reconstruct(system, embedding, [embinv.protection("biohash", bits=128)], attack=attack, seed=1)
    expect(cell(page, "biohash", "pairs").locator(".score")).to_contain_text(f"{wanted.similarity:.2f}")
    expect(page.locator("#details-det .scatterlayer")).to_be_attached()
    page.click("[data-tab=explore]")
    expect(page.locator("#credit")).to_have_text("Your photo")


def test_a_link_takes_short_forms_and_a_bad_entry_spares_the_good_ones(page):
    page.goto("/?tab=compare&variants=PEMIU:block-size=64+biohash:bits=7,ive:rounds=5&protection=cosine-noise:theta=.5")
    expect(page.locator("#notice")).to_contain_text("does not offer biohash:bits=7.")
    expect(page.locator(".changes:not(:empty)")).to_have_text(["block size 64", "theta 0.5", "rounds 5"])
    expect(page.locator("#details-title")).to_contain_text("Cosine noise")


@pytest.mark.parametrize("size", [(1024, 768), (390, 664)])
def test_on_a_small_screen_the_details_close_and_the_original_stays(size, page):
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    page.goto("/?tab=compare")
    cell(page, "ckks", "key").click()
    expect(page.locator("#details-cell")).to_contain_text("decrypts")
    for part in ("#compare-original", "#protection-ckks", "#details-close"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.95)
    page.click("#details-close")
    expect(page.locator("#protection-details")).to_be_hidden()


def test_a_step_that_nobody_opened_but_that_depends_on_the_face_is_amber_and_explained(page):
    page.goto("/?tab=compare&protection=mlp-hash&details=1")
    expect(page.locator("#details-verdicts dd.is-unproven").first).to_contain_text("depends on the face")
    expect(page.locator("#grid-about")).to_contain_text("Unproven means")
