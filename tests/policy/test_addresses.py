import pytest

from crawler.policy.addresses import Access, Guard, identity

NOT_PUBLIC = """0.0.0.0 127.0.0.1 10.1.2.3 172.16.0.1 192.168.0.1 169.254.169.254 100.64.0.1 192.0.0.192 168.63.129.16
    198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::ffff:100.64.0.1
    ::127.0.0.1 64:ff9b::7f00:1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1 3fff::1 192.88.99.1"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_non_public_addresses_are_refused(address):
    assert Guard([]).access(address) == Access.REFUSED


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800::1", "64:ff9b::5db8:d822"])
def test_public_addresses_pass(address):
    assert Guard([]).access(address) == Access.PUBLIC


def test_an_allowed_range_holds_in_any_spelling_and_no_further():
    guard = Guard(["10.1.0.0/16"])
    assert guard.access("10.1.2.3") == guard.access("::ffff:10.1.2.3") == Access.ALLOWED
    assert guard.access("10.2.0.1") == Access.REFUSED
    assert identity("::ffff:10.1.2.3") == "10.1.2.3"
