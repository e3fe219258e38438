"""A stranger can follow the page, and no word on it contradicts the screen."""

import base64
import json
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks import harness
from benchmarks.harness import settle
from embinv.measures.stored import evaluation_of
from embinv.page.answers.match import _compared


def test_the_first_screen_tells_the_story_and_explains_each_term_by_keyboard(page):
    page.goto("/")
    settle(page)
    expect(page.locator("#story")).to_be_in_viewport(ratio=1)
    expect(page.locator("#verdict")).to_contain_text("the attacker wins")
    assert not re.search(r"bits|seed|Whiten", page.inner_text(".controls").replace(page.inner_text("#attack"), ""))
    page.click("#more")
    terms = json.loads((harness.ROOT / "embinv/page/terms.json").read_text())
    for name, (_, meaning) in terms.items():
        page.locator(f"[data-term={name}]").press("Enter")
        expect(page.locator("#tip")).to_have_text(meaning)
        expect(page.locator("#tip")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize(
    ("query", "part", "words"),
    [
        ("p=0&attack=own-pairs", "#threshold-about", "No rate is measured"),
        ("p=random&attack=seed-search&seed=4000000000", "#threshold-about", "No rate is measured"),
        ("p=16&attack=unshuffle", "#rsr-about", "for another attacker"),
        ("whiten=1", "#guess-about", "undoes the whitening"),
        ("protection=", "#verdict", "Accepted"),
    ],
)
def test_a_sentence_is_about_what_is_on_the_screen(query, part, words, page):
    page.goto(f"/?{query}")
    expect(page.locator(part)).to_contain_text(words)


@pytest.mark.parametrize(("score", "words"), [(0.1, "No match"), (0.38, "Too close to call"), (0.7, "Match")])
def test_match_has_three_answers(score, words, system):
    found = _compared(system, score)
    assert (found["verdicts"]["0.001"]["accepted"], found["isFirm"]) == (words != "No match", words == "Match")


def test_two_strangers_who_look_alike_are_no_match_and_the_tab_says_how_often_it_errs(page, outside, system):
    page.goto("/?tab=match")
    page.wait_for_selector("#match-unprotected .verdict:not(:empty)")
    for slot, name in (("first", "female_13"), ("second", "female_39")):
        page.set_input_files(f"[data-slot={slot}] input", outside(f"portraits/{name}.jpg"))
    expect(page.locator("#match-unprotected .verdict")).to_have_text(re.compile("Too close to call|No match"))
    expect(page.locator("#match-unprotected")).to_contain_text(f"{system.firm().matched:.0%} of the time")


def test_the_firm_threshold_was_checked_on_people_from_no_training_set(system):
    results = evaluation_of(system)
    assert results.data["groups"] == "model-labelled" and "East Asian, male, dim" in results.strangers
    assert all(system.firm_threshold(k) > system.threshold(block_size=k) for k in (None, *system.block_sizes))


def test_one_photos_error_stays_and_hides_the_verdict(page, portrait, tmp_path):
    Image.new("RGB", (300, 300)).save(tmp_path / "blank.png")
    page.goto("/?tab=match")
    page.wait_for_selector("#match-unprotected .verdict:not(:empty)")
    page.set_input_files("[data-slot=first] input", tmp_path / "blank.png")
    page.set_input_files("[data-slot=second] input", portrait("hopper"))
    expect(page.locator("[data-slot=second]").get_by_role("button", name="Your photo")).to_be_visible()
    expect(page.locator("[data-slot=first]")).to_contain_text("No face was found")
    expect(page.locator("#comparisons")).to_be_hidden()


def test_a_file_is_taken_wherever_it_is_dropped(page, portrait):
    page.goto("/?tab=results")
    page.wait_for_selector(".results")
    files = page.evaluate_handle(
        """(text) => {
            const files = new DataTransfer();
            files.items.add(new File([Uint8Array.from(atob(text), (sign) => sign.charCodeAt())], "a.jpg"));
            return files;
        }""",
        base64.b64encode(portrait("hopper").read_bytes()).decode(),
    )
    page.dispatch_event("h1", "drop", {"dataTransfer": files})
    expect(page.locator("#credit")).to_have_text("Your photo")


def test_a_link_to_a_cell_shows_it_and_its_figure_has_the_matchers_face(page):
    page.goto("/?tab=compare&protection=ckks&cell=key&details=1&tries=128")
    expect(page.locator("#asking .cell")).to_contain_text("Attacker wins")
    expect(page.locator("#protection-ckks")).to_be_in_viewport(ratio=1)
    with page.expect_download() as download:
        page.click("#save-grid")
    assert Image.open(download.value.path()).height > 5 * 278


def test_on_a_phone_match_shows_its_verdict_and_a_scroll_leaves_p_alone(browser, server):
    page = browser.new_page(viewport={"width": 390, "height": 664}, has_touch=True, is_mobile=True)
    page.goto(f"{server.url}?tab=match")
    expect(page.locator("#match-unprotected .verdict")).to_have_text("Match")
    for part in ("#match-unprotected .verdict", "[data-slot=first] .upload"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    page.click("[data-tab=explore]")
    settle(page)
    start, touch = round(page.locator("#p").bounding_box()["y"] + 18), page.context.new_cdp_session(page)
    for kind, y in (("touchStart", start), *(("touchMove", y) for y in range(start - 10, start - 150, -10))):
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 300, "y": y}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function("scrollY > 40")
    expect(page.locator("#p-value")).to_have_text("2")
    page.close()
