import pytest

from crawler.content import pdf
from crawler.content.metadata import Metadata

pytest.importorskip("pypdfium2")


def document(*pages, info="", trailer=""):
    """Each page is a list of lines: height on the page, font size and text."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        f"<<{info}>>",
    ]
    for n, lines in enumerate(pages):
        stream = "\n".join(f"BT /F {size} Tf 72 {y} Td ({text}) Tj ET" for y, size, text in lines)
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources{font}/Contents {5 + 2 * n} 0 R>>"
        )
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body = "".join(f"{n} 0 obj\n{item}\nendobj\n" for n, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R/Info 3 0 R{trailer}>>\n%%EOF".encode()


PAGE = [
    (720, 20, "Tides"),
    (690, 10, "The sea rises twice a day, and is high-"),
    (678, 10, "est when the sun and the moon are"),
    (666, 10, "in line."),
    (640, 10, "Then it falls."),
]


def test_lines_become_paragraphs():
    assert pdf.read(document(PAGE))[0] == (
        "Tides\n\nThe sea rises twice a day, and is highest when the sun and the moon are in line.\n\nThen it falls."
    )


def test_running_heads_and_page_numbers_are_dropped():
    words = ["Ebb.", "Flow.", "Slack."]
    pages = [[(760, 10, "Tide tables"), (600, 10, word), (40, 10, f"Page {n}")] for n, word in enumerate(words)]
    assert pdf.read(document(*pages))[0].split("\n\n") == words


@pytest.mark.parametrize(
    ("info", "expected"),
    [
        ("/Title(On tides)/Author(A. Writer)", Metadata("On tides", author="A. Writer")),
        ("/Title(Microsoft Word - x.doc)/Author(Administrator)", Metadata("Tides")),
        ("/Title(untitled)/CreationDate(D:20200304)", Metadata("Tides")),
    ],
)
def test_only_real_metadata_is_kept(info, expected):
    assert pdf.read(document(PAGE, info=info))[1] == expected


def test_a_page_may_have_no_text():
    assert pdf.read(document([])) == ("", Metadata())


LOCK = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"


@pytest.mark.parametrize(
    "data", [b"", b"%PDF-1.4 cut", document(PAGE, trailer=LOCK)], ids=["empty", "cut", "locked"]
)
def test_unreadable(data):
    with pytest.raises(pdf.Unreadable):
        pdf.read(data)
