"""Each step's claims against the screen, after the visitor has changed everything that the step could rest on."""

import json
import re

import pytest
from playwright.sync_api import expect

from benchmarks import harness
from benchmarks.harness import settle

STEPS = json.loads((harness.ROOT / "embinv/page/lesson.json").read_text())
KEYLESS, HASHES = ("pemiu", "cosine-noise", "ive", "ironmask"), ("biohash", "mlp-hash", "iom-grp")


def cells(names, level, words):
    return {f"#protection-{name} [data-level={level}]": words for name in names}


# For each step: what the screen says, and between those what the visitor presses.
CLAIMS = [
    [{"#embedding-about": "512 numbers"}],
    [{"#verdict": "Accepted", "#template-about": "nothing has moved"}],
    [{"#verdict": "Accepted", "#strip button:nth-child(8)": "✓"}, ("#p", "End"), {"#verdict": "Rejected"}],
    [{"#k-about": "24 orders"}, ("#k", "Home"), {"#k-about": "36-digit", "#det-about": "K = 16"}],
    [{"#verdict": "Rejected", "#p-about": "as deployed"}],
    [{"[data-probe=original] .accuracy": "9", "#verdict": "Rejected"}],
    [{"#verdict": "Accepted"}, ("#attack", "g"), {"#guess-about": "tried 2,048 seeds", "#verdict": "Accepted"}],
    [{"#guess-about": "is sure of this order, which is right", "#verdict": "Accepted"}],
    [{"#match-protected .verdict": "Match: linked", "#match-attacked .verdict": "Accepted"}],
    [cells(KEYLESS, "template", "Attacker wins") | cells((*HASHES, "ckks"), "template", "Attacker fails")],
    [cells((*KEYLESS, *HASHES, "ckks"), "key", "Attacker wins")],
    [cells(["ckks"], "pairs", "Attacker fails")],
    [{"#protection-ckks .costs": "236 kB", "#grid-about": "takes 2 kB"}],
    [
        {"#asking .cell": "Attacker wins"},
        ("#asking [value=answers]", "Enter"),
        ("#tries", "Home"),
        ("#tries", "ArrowRight"),
        {"#asking .cell": "Stopped by the limit"},
    ],
    [{"#live": "Live", "#verdict": "Accepted"}],
    [{"#answer-found": "CKKS encryption held", "#compare-answer": "limit the tries"}],
]


@pytest.mark.parametrize("size", [(1366, 768), (390, 664)])
def test_every_step_is_true_and_in_view(size, page):
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    page.goto(
        "/?system=elasticface-mini&seed=1&whiten=1&fmr=0.01&second=hopper&example=biden&key=5&variants=ive:rounds=80"
    )
    settle(page)
    page.click("#lesson-start")
    for step, claims in zip(STEPS, CLAIMS, strict=True):
        expect(page.locator("#lesson-question")).to_have_text(step["question"])
        expect(page.locator(f"#{step['light']}.lit")).to_be_in_viewport(ratio=0.9)
        for part in step["show"][: 1 if size[0] < 720 else None]:
            if size[0] > 720 or step["set"]["tab"] != "compare":
                expect(page.locator(f"#{part}")).to_be_in_viewport(ratio=0.7)
        for claim in claims if size[0] > 720 else []:
            if isinstance(claim, tuple):
                page.locator(claim[0]).press(claim[1])
                continue
            for part, words in claim.items():
                expect(page.locator(part)).to_contain_text(words)
        expect(page.locator("#lesson .copy-link")).to_be_in_viewport(ratio=1)
        page.click("#lesson-next")
    expect(page.locator("#lesson")).to_be_hidden()
    assert "example=biden" in page.url


def test_the_numbers_that_a_step_states_are_the_fewest_that_do_what_it_says(page):
    def answer(step):
        page.goto(f"/?step={step}")
        expect(page.locator("#lesson-count")).to_contain_text(f"{step} of")
        return page.text_content("#lesson-answer").replace(",", "")

    def rate(query, cell):
        page.goto(f"/?tab=compare&details=1&{query}")
        expect(page.locator(f"{cell} .rate")).to_contain_text("Wins for")
        return int(re.search(r"(\d+)%", page.inner_text(f"{cell} .rate"))[1])

    counts = re.search(r"(\d+) pairs from BioHash (\d+) from IoM-GRP and (\d+) from MLP-Hash", answer(12)).groups()
    for name, count in zip(("biohash", "iom-grp", "mlp-hash"), map(int, counts), strict=True):
        rates = [rate(f"pairs={pairs}", f"#protection-{name} [data-level=pairs]") for pairs in (count // 2, count)]
        assert rates[0] < 90 <= rates[1]
    scores = int(re.search(r"(\d+) of them", answer(14))[1])
    rates = [rate(f"protection=ckks&tries={tries}", "#asking") for tries in (scores // 2, scores)]
    assert rates[0] < 90 <= rates[1]


def test_a_step_brings_its_own_pair_back_and_lesson_returns_to_it(page, portrait):
    page.goto("/?step=9")
    expect(page.locator("#match-protected .verdict")).to_contain_text("atch")
    page.set_input_files("[data-slot=second] input", portrait("collins"))
    expect(page.locator("#match-protected .verdict")).to_have_text("No match")
    page.go_back()
    expect(page.locator("#match-protected .verdict")).to_have_text("Match: linked")
    page.go_forward()
    expect(page.locator("#match-protected .verdict")).to_have_text("No match")
    page.click("[data-tab=results]")
    page.click("#lesson-start")
    expect(page.locator("#lesson-count")).to_have_text("9 of 16")
    expect(page.locator("#match-protected .verdict")).to_have_text("Match: linked")
