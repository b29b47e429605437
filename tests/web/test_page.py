"""The page in a real browser, at the size of a phone."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.builders import encoded, picture
from tests.trained import HOSTILE

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium or Chrome on PATH")
expect.set_options(timeout=60_000)


def choose(page, name, data):
    page.set_input_files("#file", {"name": name, "mimeType": "image/jpeg", "buffer": data})


def test_from_the_token_to_two_reports_side_by_side(serving, scan):
    url, requests, complaints = str(serving("right-token").base_url), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page = browser.new_page(viewport={"width": 360, "height": 740}, is_mobile=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: complaints.append(error))
        page.goto(url)
        expect(page.get_by_text("not a medical device")).to_be_visible()
        page.get_by_label("Token").fill("right-token")
        page.get_by_text("Unlock").click()
        expect(page.get_by_text("Take a photo")).to_be_visible()

        choose(page, "<b>sheet<b>.jpg", scan)
        expect(page.locator(".answer")).to_have_text([HOSTILE] * 2)
        expect(page.locator("#status")).to_have_text("<b>sheet<b>.jpg")
        expect(page.locator(".format").first).to_contain_text("A paper format, not a diagnosis")
        left, right = (section.bounding_box() for section in page.locator("section").all())
        assert left["y"] == right["y"]
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate("[...document.images].every((i) => i.naturalWidth === 28)")

        choose(page, "clouds.png", encoded(picture()))
        expect(page.get_by_text("No ECG trace")).to_have_count(1)
        verdict = page.locator("#verdict")
        expect(verdict).to_contain_text("was not read")
        expect(verdict).to_contain_text("does not mean that it is normal")
        assert verdict.bounding_box()["y"] < page.locator("img").bounding_box()["y"]
        choose(page, "broken.jpg", b"no")
        expect(page.locator("#status")).to_contain_text("cannot be read")
        expect(page.locator("section")).to_have_count(0)

        page = browser.new_page()
        page.goto(url)
        page.get_by_label("Token").fill("wrong\u2019")
        page.get_by_text("Unlock").click()
        expect(page.locator("#status")).to_contain_text("wrong")
        page.goto(f"{url}/#token=right-token")
        expect(page.get_by_text("Take a photo")).to_be_visible()
        page.reload()
        choose(page, "sheet.jpg", scan)
        expect(page.locator("section")).to_have_count(2)
        assert "token" not in page.url
    assert not complaints
    assert all(request.startswith((url, "data:")) for request in requests)


@pytest.fixture
def page():
    complaints = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page()
        page.on("pageerror", lambda error: complaints.append(error))
        yield page
    assert not complaints


def test_a_token_with_percent_signs_works_in_a_link_escaped_or_not(page, serving):
    url = serving("100%41-sure%").base_url
    for spelling in ("100%41-sure%", "100%2541-sure%25"):
        page.goto(f"{url}/#token=wrong%")
        expect(page.locator("#status")).to_contain_text("wrong")
        page.goto(f"{url}/#token={spelling}")
        expect(page.get_by_text("Take a photo")).to_be_visible()


def test_foreign_replies_silence_and_disagreement_are_explained(page, serving, scan):
    client = serving()
    page.clock.install()
    page.goto(str(client.base_url))
    status = page.locator("#status")
    for body in ("<html>Sign in</html>", "null", '{"other": 1}'):
        page.route("**/predict", lambda route, _, body=body: route.fulfill(body=body), times=1)
        choose(page, f"{len(body)}.jpg", scan)
        expect(status).to_contain_text(f"{len(body)}.jpg: Something other than ecg2arff")

    page.route("**/predict", lambda route: None, times=2)  # never answered
    choose(page, "sheet.jpg", scan)
    page.get_by_text("Cancel").click()
    expect(status).to_contain_text("Cancelled")
    choose(page, "sheet.jpg", scan)
    expect(status).to_contain_text("Reading")
    page.clock.fast_forward(151_000)
    expect(status).to_contain_text("did not answer in time")

    answer = client.post("/predict", files={"file": scan}).json()
    assert not answer["models_disagree"]
    page.route("**/predict", lambda route: route.fulfill(json=answer | {"models_disagree": True}))
    choose(page, "sheet.jpg", scan)
    expect(page.locator("#verdict")).to_contain_text("The models disagree")


def test_the_page_asks_for_covariates_and_forgets_them_for_the_next_sheet(serving, aged, scan):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page = browser.new_page(viewport={"width": 360, "height": 740}, is_mobile=True)
        page.goto(str(serving(model=aged).base_url))
        page.get_by_label("<b>sex").select_option("F")
        choose(page, "first.jpg", scan)
        expect(page.locator("#status")).to_have_text("first.jpg: enter the patient's age.")
        for age, answer in (("80", "MI: yes"), ("30", "MI: no")):
            page.get_by_label("age").fill(age)
            page.get_by_label("age").press("Tab")
            expect(page.locator(".answer")).to_have_text([answer] * 2)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        choose(page, "second.jpg", scan)
        expect(page.locator("#status")).to_contain_text("enter the patient's age and <b>sex")
        expect(page.locator(".answer")).to_have_count(0)
