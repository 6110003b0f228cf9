"""Work for a sandbox's child, which must be able to import it."""


def echo(body, *, streaming):
    if body == b"any bomb" or (body == b"tree bomb" and not streaming):
        return bytes(200_000_000)
    return body
