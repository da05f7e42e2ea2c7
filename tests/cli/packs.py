import io
import json


def unpack(data):
    """The reverse of `sandbox.pack.pack`."""
    stream = io.BytesIO(data)
    index = json.loads(stream.read(int.from_bytes(stream.read(4), "little")))
    return {name: stream.read(size) for name, size in index}
