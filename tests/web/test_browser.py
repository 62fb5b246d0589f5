"""The page in Chromium, used as a person would use it."""

import re
from importlib.resources import files

import httpx
import numpy as np
import pytest

from qdvmd.dsp.simulate import simulate_bearing
from tests.serving import running_service
from tests.web.files import comtrade, csv, wav

pytestmark = pytest.mark.tools

HTML = '<img src=x onerror="alert(1)"><b>Pump</b>'
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


def expect(locator):
    from playwright.sync_api import expect

    return expect(locator)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def choose_files(page, *files):
    given = [{"name": name, "mimeType": "application/octet-stream", "buffer": content} for name, content in files]
    page.locator("input[type=file]").set_input_files(given)


def picture_of(card):
    return card.locator("canvas").first.evaluate("canvas => canvas.toDataURL()")


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


@pytest.fixture(scope="module", autouse=True)  # first, so that its pump wears out while the other tests run
def demo(tmp_path_factory):
    real_state = tmp_path_factory.mktemp("real") / "state"
    variables = {"QDVMD_STATE": real_state, "XDG_STATE_HOME": real_state, "TMPDIR": real_state.parent}
    with running_service(command="demo", env=variables) as service:
        yield service
        log = service.log
    assert "ERROR" not in log
    assert not real_state.exists()
    assert list(real_state.parent.glob("qdvmd*")) == []


def test_a_real_record_is_uploaded_and_its_fault_read(open_page, page_service, shared_data):
    page = open_page(page_service.url, provokes=["422"])
    page.locator("input[type=file]").set_input_files(shared_data / "formats/matlab/105.mat")
    expect(page.get_by_role("alert").filter(has_text="Choose the channel")).to_contain_text("X105_FE_time")
    page.get_by_label("Channel").select_option("X105_DE_time")
    page.get_by_label("Sample rate").fill("12000")
    page.get_by_label("Speed").fill("1797")
    page.get_by_role("combobox", name="Bearing A name").fill("6205")
    button(page, "Diagnose").click()
    verdict = region(page, "Verdict")
    expect(verdict.get_by_role("heading")).to_have_text("Inner race fault, 0.007 in")
    expect(verdict).to_contain_text("Envelope. Inner race fault")


def test_a_simulated_fault_by_keyboard_with_every_plot(open_page, page_service):
    page = open_page(page_service.url)
    expect(page.get_by_text("No recording yet")).to_be_visible()
    for _ in range(7):  # three views, the file, and two other faults come first
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(region(page, "Verdict").get_by_role("heading")).to_have_text("Outer race fault")
    for name in ("Waveform", "Spectrum", "Envelope spectrum", "Modes", "Along the recording"):
        card = region(page, name)
        whole = picture_of(card)
        button(card, "Zoom in").press("Enter")
        assert picture_of(card) != whole

    page.get_by_label("Window at").fill("1")
    page.keyboard.press("Enter")
    expect(region(page, "Modes")).to_contain_text("from 0.98133 s")

    light = picture_of(region(page, "Waveform"))
    page.emulate_media(color_scheme="dark")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert picture_of(region(page, "Waveform")) != light


def test_a_simulations_speed_and_model_are_not_left_on_a_real_file(open_page, page_service):
    page = open_page(page_service.url)
    page.get_by_label("Unit").select_option("mm/s")
    button(page, "Ball").click()
    expect(region(page, "Verdict")).to_contain_text("model simulated")
    choose_files(page, ("noise.wav", wav(np.random.default_rng(0).normal(size=12000))))
    verdict = region(page, "Verdict")
    expect(verdict).to_contain_text("noise.wav")
    expect(verdict).to_contain_text(re.compile("Unknown.*Check the sample rate.*Give the speed.*model bearing"))
    expect(page.get_by_label("Speed")).to_have_value("")
    expect(page.get_by_label("Unit")).to_have_value("mm/s")


def test_a_bad_file_shows_its_cause_and_its_name_stays_text(open_page, page_service):
    page = open_page(page_service.url, provokes=["422"])
    choose_files(page, ("<b>notes.csv", b"time,a\n0,1\n1,2\n2,3\n"[:7]))
    alert = page.get_by_role("alert").filter(has_text="not diagnosed")
    expect(alert).to_contain_text(re.compile("<b>notes.csv: .*(number|data|signal)"))
    expect(page.locator("main b")).to_have_count(0)

    choose_files(page, ("rateless.csv", csv({"a": simulate_bearing("normal")})))
    expect(page.get_by_role("alert").filter(has_text="states no sample rate")).to_be_visible()
    expect(page.get_by_label("Sample rate")).to_be_focused()


def test_a_comtrade_pair_is_dropped_on_a_phone(open_page, page_service):
    page = open_page(page_service.url, **PHONE)
    page.get_by_label("Model").select_option("simulated")
    texts = [content.decode() for content in comtrade(simulate_bearing("inner_race"))]
    drop = """([cfg, dat]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([dat], "trip.dat"));
        dataTransfer.items.add(new File([cfg], "trip.cfg"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }"""
    page.evaluate(drop, texts)
    heading = region(page, "Verdict").get_by_role("heading")
    expect(heading).to_have_text("Inner race fault")
    expect(heading).to_be_in_viewport()
    assert fits_the_screen(page)


def test_a_recording_that_changes_is_not_called_by_one_name(open_page, page_service):
    page = open_page(page_service.url)
    page.get_by_label("Model").select_option("simulated")
    samples = np.hstack([simulate_bearing(fault) for fault in ("normal", "outer_race", "inner_race")])
    choose_files(page, ("three.wav", wav(samples)))
    expect(region(page, "Verdict").get_by_role("heading")).to_have_text("Several outcomes")
    expect(region(page, "Along the recording").get_by_role("table")).to_contain_text("Outer race fault")


def test_a_signal_too_short_to_judge_is_drawn(open_page, page_service):
    page = open_page(page_service.url)
    choose_files(page, ("short.wav", wav(simulate_bearing("normal")[:100])))
    expect(region(page, "Verdict")).to_contain_text(re.compile("No verdict.*at least 512 samples"))
    expect(region(page, "Spectrum").get_by_role("img")).to_be_visible()


def test_a_machine_named_with_html_stays_text(open_page, page_service):
    page = open_page(f"{page_service.url}/#/machines", provokes=["422"], **PHONE)
    expect(page.get_by_text("No machine is being watched")).to_be_visible()

    def add(bearing):
        page.get_by_label("Id").first.fill("pump-9")
        page.get_by_label("Name", exact=True).fill(HTML)
        page.get_by_label("Speed").fill("1500")
        page.get_by_label("Sample rate").fill("12000")
        page.get_by_role("combobox", name="Bearing A name").fill(bearing)
        button(page, "Add").click()

    button(page, "Add a machine").click()
    add("9999")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("'9999' is not one of")
    add("outer=3.58,inner=5.42")
    expect(page.get_by_role("heading", level=1)).to_have_text(HTML)
    assert fits_the_screen(page)
    page.get_by_role("link", name="All machines").click()
    expect(page.get_by_role("listitem")).to_contain_text(HTML)
    expect(page.locator("main img, main b")).to_have_count(0)

    button(page, "Add a machine").click()
    add("6205")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("already a machine")


def test_the_token_is_asked_for_and_a_lost_service_is_told(open_page):
    token = "sixteen letters or more, é"
    with running_service("--engines", files("qdvmd_engines") / "simulated", env={"QDVMD_TOKEN": token}) as service:
        page = open_page(f"{service.url}/#/service", provokes=["401", "net::ERR_"])
        for attempt in ("wrong", token):
            page.get_by_role("textbox", name="Token").fill(attempt)
            page.keyboard.press("Enter")
            if attempt != token:
                expect(page.get_by_text("That token was not accepted")).to_be_visible()
        expect(region(page, "Model simulated")).to_contain_text(re.compile("onnx.*Trained on"))
        page.get_by_role("button", name="simulated windows").click()
        expect(region(page, "Latency").get_by_role("row", name="/v1/diagnose 40")).to_be_visible()

        banner = page.get_by_role("alert").filter(has_text="Disconnected")
        page.context.set_offline(True)
        expect(banner).to_be_visible()
        page.context.set_offline(False)
        expect(banner).to_be_hidden()
    expect(banner).to_be_visible()
    expect(region(page, "Model simulated")).to_be_visible()


def test_the_demo_is_followed_to_an_acknowledged_alarm(open_page, demo):
    page = open_page(f"{demo.url}/#/machines")
    rows = page.get_by_role("listitem")
    expect(rows.filter(has_text="Simulated")).to_have_count(4)
    # An alarm that gets worse must be acknowledged again, so this waits for the worst.
    expect(rows.first).to_contain_text(re.compile("Danger.*Cooling water pump.*1 alarm to acknowledge"), timeout=60_000)
    expect(rows).to_contain_text(["Cooling", "Learning", "Normal", "Stopped"])
    rows.first.click()

    alarm = region(page, "Alarm")
    expect(region(page, "Trend").get_by_role("img")).to_have_count(2)
    alarm.get_by_text("Evidence").click()
    button(alarm, "Acknowledge").click()
    page.get_by_label("Note").fill(HTML)
    page.keyboard.press("Enter")
    expect(alarm).to_contain_text(HTML)
    expect(button(alarm, "Acknowledge")).to_have_count(0)
    expect(alarm.get_by_text("The reading of")).to_be_visible()  # a live update leaves it open

    button(alarm, "Label").click()
    page.get_by_label("What was found").fill("outer race pit")
    page.keyboard.press("Enter")
    expect(alarm).to_contain_text("outer race pit")
    (stored,) = httpx.get(f"{demo.url}/v1/assets/pump-1/alarms", trust_env=False).json()["alarms"]
    assert (stored["note"], stored["label"]) == (HTML, "outer race pit")
    assert stored["acknowledged_s"] >= stored["raised_s"]

    with page.expect_download() as download:
        button(page, "Export signals").click()
    assert download.value.path().read_bytes().startswith(b"PK")

    button(alarm, "Inspect the signal").click()
    expect(region(page, "Verdict")).to_contain_text(re.compile("Envelope.*Cooling water pump"))

    page.goto(f"{demo.url}/#/machines/fan-2")
    button(page, "Learn again").click()
    page.get_by_label("Start afresh").check()
    button(page, "Learn").click()
    expect(region(page, "Measuring point")).to_contain_text("of 30 s learned")
