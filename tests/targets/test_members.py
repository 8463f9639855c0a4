"""Which members of an image are kept once."""

import numpy as np

from targets.members import WEIGHTS, Members, struct_bytes

MODEL = dict.fromkeys(("program", "variables", "variable_count", "history"), 0)


def lookup(members, table):
    return members.struct("params", "ap_lookup_params", {"count": 1, "table": table}).member


def test_equal_structs_are_one_member():
    members = Members(struct_bytes("ap_model"), print)
    assert lookup(members, np.arange(4, dtype=np.uint8)) is lookup(members, np.arange(4, dtype=np.uint8))


def test_equal_offsets_to_different_weights_are_kept_apart():
    """The second model counts from 16 bytes further on. In a section of their own, the weights lie 4 bytes apart."""
    members = Members(2 * struct_bytes("ap_model"), print)
    first, second = np.zeros(4, np.uint8), np.ones(4, np.uint8)
    members.array("table", first, WEIGHTS)
    members.array("rows", np.arange(3, dtype=np.uint32))
    members.array("table", second, WEIGHTS)
    ours = lookup(members, first)
    members.end_model("model", MODEL)
    theirs = lookup(members, second)
    assert ours.data == theirs.data and ours is not theirs
