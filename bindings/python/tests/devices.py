import functools

import wgk

OPTIONS = {
    "whole": {},
    "weakest": {"default_limits": True, "without": ["subgroups", "shader-f16"]},
    "narrow": {"limits": {"maxStorageBufferBindingSize": 65536, "maxBufferSize": 2**28}},
}


_open = functools.cache(lambda name: wgk.Device(quiet=True, **OPTIONS[name]))


def device(name="whole"):
    return _open(name)
