"""Prints what a report holds, as JSON. It fails unless the page is well-formed XML, reads the same
as HTML, and has nothing that could run or fetch."""

import html.parser
import json
import re
import sys
import xml.etree.ElementTree as xml

TAGS = set(
    """html head meta title style body header main section h1 h2 h3 p div span b i bdi code
pre dl dt dd ol li table thead tbody tr th td details summary figure figcaption
svg g path line rect circle text""".split()
)
GEOMETRY = set("d x y dy x1 x2 y1 y2 cx cy r width height opacity viewBox".split())
ATTRIBUTES = GEOMETRY | set(
    """lang charset name content http-equiv class id style title scope role
tabindex aria-label aria-hidden preserveAspectRatio""".split()
)


class AsHtml(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def text(element):
    return "".join(element.itertext())


def of_class(element, name):
    return [e for e in element.iter() if name in e.get("class", "").split()]


def check(root, source):
    as_html = AsHtml(source)
    assert as_html.tags == [e.tag for e in root.iter()], "HTML sees other elements"
    assert as_html.text.strip() == text(root).strip(), "HTML sees other text"
    assert not re.search(r"url\(|@import", text(root.find("head/style")))
    for element in root.iter():
        assert element.tag in TAGS, element.tag
        for name, value in element.items():
            assert name in ATTRIBUTES, name
            assert name not in GEOMETRY or re.fullmatch(r"[-\d.% MLHV]+", value), value


def chart(figure):
    """Heights and widths are shares of the plot."""
    lines = []
    for path in figure.iter("path"):
        numbers = [float(n) / 1000 for n in re.findall(r"[-\d.]+", path.get("d"))]
        assert all(0 <= n <= 1 for n in numbers), "a line leaves its chart"
        lines.append([[x, 1 - y] for x, y in zip(numbers[::2], numbers[1::2])])
    ticks = [
        {"label": t.text, "at": 1 - float(t.get("y")[:-1]) / 100} for t in of_class(figure, "y")
    ]
    return {
        "title": text(of_class(figure, "title")[0]),
        "lines": lines,
        "ticks": ticks,
        "keys": [text(key) for key in of_class(figure, "key")],
        "dots": len(list(figure.iter("circle"))),
        "tips": [
            {"text": text(dot), "at": 1 - float(dot.get("cy")[:-1]) / 100}
            for dot in figure.iter("circle")
            if len(dot)
        ],
    }


def is_chart(figure):
    return of_class(figure, "plot") or of_class(figure, "parallel")


def content(element):
    if element.tag == "table":
        return [[text(cell) for cell in row] for row in element.find("tbody")]
    if element.tag == "ol":
        return [
            {"text": text(item.find("code")), "bars": [text(b) for b in of_class(item, "bar")]}
            for item in element
        ]
    if element.tag == "section":
        return [chart(f) for f in element.iter("figure") if is_chart(f)]
    return text(element)


def main(path):
    with open(path, encoding="utf-8", newline="") as file:
        source = file.read()
    root = xml.fromstring(source)
    check(root, source)
    named = [e for e in root.iter() if e.get("id")]
    page = {e.get("id"): content(e) for e in named}
    assert len(page) == len(named), "an id is used twice"
    page["title"] = text(root.find("head/title"))
    page["warning"] = "".join(text(e) for e in of_class(root, "warning"))
    page["squares"] = sum(len(e) for e in of_class(root, "heat"))
    json.dump(page, sys.stdout)


main(sys.argv[1])
