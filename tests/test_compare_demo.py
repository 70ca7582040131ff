"""`tare compare` on a trained model: planted faults, the commands that mend them, and the page."""

import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from support import minmax
from support.builder import parse, serialize
from support.command import follow_advice, tare, tare_json
from support.engines import ROOT

MODEL, HELD_OUT = ROOT / "demo/fashion.tflite", ROOT / "demo/held_out.npz"


@pytest.fixture(scope="module")
def ranges():
    return minmax.ranges_of(MODEL.read_bytes(), np.load(ROOT / "demo/calibration.npz")["image"])


def compare(path, *more):
    return tare_json("compare", MODEL, path, "--data", HELD_OUT, *more)


def save(path, ranges, layer=None, cause=None):
    factor = {"clipping": 0.25, "unused_range": 40}.get(cause, 1)
    changed = ranges | ({layer: factor * np.array(ranges[layer])} if layer else {})
    levels = {layer: 3} if cause == "weight_rounding" else {}
    path.write_bytes(minmax.quantize(MODEL.read_bytes(), changed, levels, float_io=True))
    return path


@pytest.fixture(scope="module")
def healthy(ranges, tmp_path_factory):
    return compare(save(tmp_path_factory.mktemp("healthy") / "int8.tflite", ranges))


def test_the_healthy_pair_has_no_findings(healthy):
    assert healthy["findings"] == []


@pytest.mark.parametrize("cause", ["clipping", "unused_range", "weight_rounding"])
@pytest.mark.parametrize("number", [1, 4, 7])
def test_planted_faults(ranges, healthy, tmp_path, number, cause):
    layer = list(ranges)[number]
    report = compare(save(tmp_path / "int8.tflite", ranges, layer, cause))
    first = report["findings"][0]
    assert (report["layers"][0]["tensor"], first["tensor"], first["cause"]) == (layer, layer, cause)
    assert healthy["sqnr_db"] > report["sqnr_db"] + 4
    assert first["mended_sqnr_db"] == pytest.approx(healthy["sqnr_db"], abs=3)
    if number == 4:
        mended = follow_advice(first)
        assert mended["findings"] == []
        assert mended["sqnr_db"] > healthy["sqnr_db"]


@pytest.mark.parametrize("gain", [4, 20, 255])
def test_samples_far_out_of_range_blame_the_input(ranges, tmp_path, gain):
    """They saturate the float softmax, so that no gradient passes it."""
    np.save(tmp_path / "x.npy", np.load(HELD_OUT)["image"][:40] * gain)
    model = save(tmp_path / "int8.tflite", ranges)
    first = tare_json("compare", MODEL, model, "--data", tmp_path / "x.npy")["findings"][0]
    assert (first["tensor"], first["cause"]) == ("serving_default_image:0", "clipping")


def quantize(path, *more):
    tare("quantize", MODEL, "--data", ROOT / "demo/calibration.npz", "-o", path, *more)
    return path


@pytest.mark.parametrize("description", ["kept", "erased"])
def test_tares_own_rescaled_graph(healthy, tmp_path, description):
    path = quantize(tmp_path / "int8.tflite")
    if description == "erased":
        parsed = parse(path.read_bytes())
        parsed.description = ""
        path.write_bytes(serialize(parsed))
    report = compare(path)
    assert (report["findings"], report["unmatched_tensors"]) == ([], 0)
    assert sum(layer["rescaled"] for layer in report["layers"]) >= 4
    assert min(layer["sqnr_db"] for layer in report["layers"] if layer["rescaled"]) > 25
    assert report["predicted_sqnr_db"] == pytest.approx(report["sqnr_db"], abs=3)


def test_advice_keeps_the_target_and_the_types(tmp_path):
    pins = ["--target", "micro", "--range", "image=0:0.5", "--min-sqnr", "none"]
    finding = compare(quantize(tmp_path / "int8.tflite", *pins))["findings"][0]
    assert finding["cause"] == "clipping"
    assert finding["command"].endswith("--input-type int8 --output-type int8 --target micro")
    assert follow_advice(finding)["findings"] == []


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def find(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def chromium(folder, *arguments):
    flags = ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={folder / 'profile'}"]
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = ["chromium", *flags, *offline, *arguments, (folder / "page.html").as_uri()]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_in_a_browser(ranges, tmp_path):
    markup = "</title></code></svg><script>x()</script><img src=//x>'\"&amp;"
    original, broken = tmp_path / "float.tflite", tmp_path / "<b>.tflite"
    shutil.copy(MODEL, original)
    save(broken, ranges, list(ranges)[2], "clipping")
    for path in original, broken:
        parsed = parse(path.read_bytes())
        for number, tensor in enumerate(parsed.subgraphs[0].tensors):
            tensor.name = f"{markup}{number}"
        path.write_bytes(serialize(parsed))
    tare("compare", original, broken, "--data", HELD_OUT, "--html", tmp_path / "page.html")

    shot = tmp_path / "page.png"
    page = Page(chromium(tmp_path, "--dump-dom", f"--screenshot={shot}", "--window-size=1200,900"))
    assert page.find("script") == page.find("img") == page.find("link") == []
    assert "<b>.tflite" in page.text
    assert not re.search(r"\b(nan|inf)\b", str(page.tags) + page.text)
    layers = {f"#{attributes['id']}" for attributes in page.find("details")}
    assert len(layers) == len(ranges)
    assert {attributes["href"] for attributes in page.find("a")} == layers
    assert len(page.find("svg")) >= 1 + 2 * len(ranges)
    pixels = np.asarray(Image.open(shot).convert("RGB"))
    for colour in (0x2F, 0x66, 0xD0), (0xD1, 0x43, 0x2F):  # values in the range, and outside it
        assert np.all(pixels[600:] == colour, axis=-1).sum() > 500
