import pytest

from crawler.content.language import detect

MEETING = "The monthly meeting has moved to Thursday at 18:30. "


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (MEETING, "en"),
        (MEETING + "x[i] = os.path.join(a_b, $c); " * 50, "en"),
        ("Die Sitzung wurde auf Donnerstag verschoben.", "de"),
        ("Perl の Encode module を使うと、文字コードを変換できます。 use Encode qw(decode);", "ja"),
        ("Perl 의 Encode module 은 다양한 인코딩을 지원합니다. use Encode qw(decode);", "ko"),
        ("Perl 的 Encode module 支持下列简体中文的编码方式。 use Encode qw(decode);", "zh"),
        ("Hello world", None),
        ("12 34 " * 100, None),
        ("", None),
    ],
)
def test_detect(text, language):
    assert detect(text) == language


def test_a_long_text_is_not_judged_by_its_opening():
    assert detect(MEETING * 100 + "会議は木曜日に変更されました。" * 5000) == "ja"
