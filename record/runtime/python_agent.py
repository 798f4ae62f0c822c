"""Loaded as sitecustomize into a service that profduel starts, so that py-spy may read it.

Where Yama is on, as on Ubuntu, only ancestors may read a process unless it names another one.
Python 2 reads this file too.
"""

import os
import sys

PR_SET_PTRACER = 0x59616D61


def admit_profduel():  # type: () -> None
    try:
        import ctypes

        profduel = ctypes.c_ulong(int(os.environ["PROFDUEL_TRACER"]))
        ctypes.CDLL(None).prctl(PR_SET_PTRACER, profduel, 0, 0, 0)
    except (ImportError, KeyError, OSError):
        pass  # py-spy reports it if the permission was needed.


def load_hidden_sitecustomize():  # type: () -> None
    sys.path.remove(os.path.dirname(__file__))
    this_module = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this_module


admit_profduel()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=admit_profduel)
load_hidden_sitecustomize()
