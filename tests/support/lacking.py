"""A test that lacks a program or a library is skipped, except in CI."""

import os

import pytest


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
