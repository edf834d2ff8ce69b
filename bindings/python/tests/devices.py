import functools

import wgk

OPTIONS = {
    "whole": {},
    "weakest": {"default_limits": True, "without": ["subgroups", "shader-f16"]},
}


@functools.cache
def device(name="whole"):
    return wgk.Device(quiet=True, **OPTIONS[name])
