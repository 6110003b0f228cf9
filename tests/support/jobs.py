"""Tasks for the sandbox. A child imports them by name."""


def nothing():
    pass


def act(body, mode):
    if body == b"spin" or (body == b"deep" and not mode.streaming):
        while True:
            pass
    if body == b"hoard":
        return bytes(10**10)
    return 1 / 0 if body == b"fault" else body.upper()
