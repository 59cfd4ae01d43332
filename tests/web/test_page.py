"""The served page, as a user works it in a browser."""

from dataclasses import replace

import pytest
from web.shelving import shelve

from quiparle.api import archive, voices
from quiparle.core.result import Recording, Result, Word, renamed

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.browser


@pytest.fixture
def visit(page, server, indexed):
    def visit(route=""):
        page.goto(f"{server.url}#/{route}")
        page.wait_for_selector("main > *")

    return visit


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def test_a_search_leads_to_the_moment_and_back_by_keyboard_alone(page, visit, played_from):
    visit()
    page.keyboard.press("/")
    page.keyboard.type("FLOUR")
    page.keyboard.press("Tab")
    page.keyboard.type("Ada\n")
    expect(page.locator("mark")).to_have_text(["flour", "flour"])
    hit = page.get_by_role("link", name="interview at 0:12")
    for _ in range(6):  # Find, three links, the hit's play button, the hit
        page.keyboard.press("Tab")
    expect(hit).to_be_focused()
    page.keyboard.press("Enter")
    assert played_from() == pytest.approx(12.056, abs=0.01)
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    for key in ["ArrowLeft"] * 12 + ["n", "n", "n", "p", "ArrowRight"]:
        page.keyboard.press(key)
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuetext", "0:10")
    expect(page.locator(".passage.current")).to_contain_text("my day starts")
    expect(page.locator(".words .current")).to_have_text("oven")
    page.go_back()
    expect(hit).to_be_visible()


def test_words_and_lanes_seek_and_the_transcript_follows(page, visit, played_from):
    visit("recording?id=1")
    expect(page.locator(".lane .name")).to_have_text(["Ada", "V00002", "V00003", "Music"])
    last = page.locator(".passage").last
    expect(last).not_to_be_in_viewport()
    track = page.locator(".track").first
    track.click(position={"x": track.bounding_box()["width"] * 57 / 60, "y": 5})
    expect(last).to_be_in_viewport()
    page.get_by_text("river").hover()
    page.get_by_text("river").click()
    assert played_from() == pytest.approx(19.7, abs=0.2)
    expect(page.get_by_role("button", name="Pause")).to_be_visible()


def test_an_unknown_voice_is_heard_named_and_merged(page, visit):
    visit("voices")
    press(page, "Play V00002")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    page.get_by_label("Name of V00002").fill("Bo")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Play V00003")).to_be_focused()
    page.get_by_label("Name of V00003").fill("bo")
    page.keyboard.press("Enter")
    press(page, "Cancel")
    assert len(voices.voices()) == 3
    press(page, "Name")
    press(page, "Merge as Bo")
    expect(page.get_by_role("status")).to_have_text("V00003 is now Bo.")
    assert [voice.label for voice in voices.voices()] == ["Bo", "Ada"]


def test_a_list_that_is_out_of_date_renames_nobody(page, visit):
    visit("voices")
    voices.merge_voices("V00002", into="Ada")
    page.get_by_label("Name of V00002").press_sequentially("Bo\n")
    expect(page.get_by_role("status")).to_contain_text("V00002 has meanwhile become Ada")
    assert voices.voice("V00002").name == "Ada"


def test_a_passage_gets_other_words_and_another_speaker(page, visit, indexed):
    visit("recording?id=1")
    passage = page.locator(".passage").nth(1)
    passage.get_by_role("button", name="Correct").click()
    page.get_by_label("Speaker").select_option("")
    page.get_by_label("Their name").fill("V00099")
    page.get_by_role("dialog").get_by_label("Words").fill("My day starts at five.")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("V00099")
    page.get_by_label("Their name").fill("Cy")
    press(page, "Save")
    expect(passage).to_have_text("0:05CyMy day starts at five.Correct")
    expect(passage.get_by_role("button", name="Correct")).to_be_focused()
    ((start, end, text),) = [(hit.start, hit.end, hit.text) for hit in archive.find(who="Cy")]
    assert (start, end, text) == (5.676, 11.456, "My day starts at five.")


def test_a_lane_is_named_and_a_wrong_link_undone_in_one_recording(page, visit, interview, tmp_path):
    shelve(tmp_path / "other.wav", interview)
    visit("recording?id=1")
    press(page, "Name V00002")
    page.get_by_label("Name", exact=True).press_sequentially("Bo\n")
    press(page, "Name Ada")
    press(page, "It is someone else here")
    page.get_by_label("Who is it?").press_sequentially("Di\n")
    expect(page.locator(".lane .name")).to_have_text(["Di", "Bo", "V00003", "Music"])
    assert {hit.recording for hit in archive.find(who="Ada")} == {"other"}


def test_a_name_is_removed_and_a_voice_forgotten_only_once_confirmed(page, visit):
    visit("voice?who=Ada")
    press(page, "Forget")
    page.keyboard.press("Enter")  # Cancel has the focus
    press(page, "Remove the name")
    press(page, "Remove the name")
    expect(page.locator("h1")).to_have_text("V00001")
    press(page, "Forget")
    press(page, "Forget")
    expect(page.locator("h1")).to_have_text("Unknown voices")
    assert "V00001" not in [voice.id for voice in voices.voices()]


def test_long_lists_come_in_pages_and_recordings_are_filtered(page, visit, tmp_path):
    for number in range(52):
        shelve(tmp_path / f"tape{number}.wav", Result(Recording("tape", 1)))
    visit()
    expect(page.locator("li")).to_have_count(50)
    press(page, "Show more")
    expect(page.locator("li")).to_have_count(53)
    page.get_by_label("Filter").fill("tape51")
    page.get_by_role("link", name="tape51").click()
    expect(page.locator(".notice")).to_contain_text("tape51.wav is not there")


def test_users_text_stays_text(page, visit, interview, tmp_path):
    markup = "<img src=x onerror=alert(1)>&#?😀"
    result = replace(
        renamed(interview, {"Ada": markup}),
        words=(Word(1, 2, markup, "host", 1), Word(2, 3, "rye", "host", 1)),
    )
    shelve(tmp_path / f"{markup}.wav", result)
    visit("find?text=rye")
    expect(page.locator("mark")).to_have_text("rye")
    page.get_by_role("link", name=markup, exact=True).click()
    page.get_by_role("link", name="Everything they said").click()
    page.get_by_role("link", name=f"{markup} at 0:00").click()
    expect(page.locator(".words")).to_have_text(f"{markup} rye")
    expect(page.locator("h1")).to_have_text(markup)
    assert page.locator("img").count() == 0


def test_a_wrong_name_or_address_gets_the_librarys_message(page, visit):
    visit("find?who=Adda")
    expect(page.get_by_role("alert")).to_contain_text('closest: "Ada"')
    visit("recording?id=7")
    expect(page.get_by_role("alert")).to_contain_text("no recording")


def test_the_page_follows_the_systems_light_or_dark(page, visit):
    visit()
    for scheme, colour in (("light", "rgb(247, 246, 243)"), ("dark", "rgb(20, 22, 26)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", colour)
