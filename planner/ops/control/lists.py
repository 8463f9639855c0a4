"""The Flex operators on TensorFlow's lists. They have no `Op`, since `passes.graph.tensor_lists` replaces them."""

RESERVE = "FlexTensorListReserve"
"""An item's shape and a length give a list of zeros."""
FROM_TENSOR = "FlexTensorListFromTensor"
"""A tensor and an item's shape give the list of the entries of its first axis."""
GET_ITEM = "FlexTensorListGetItem"
"""A list, an index and an item's shape give that item."""
SET_ITEM = "FlexTensorListSetItem"
"""A list, an index and an item give the changed list."""
STACK = "FlexTensorListStack"
"""A list and an item's shape give one tensor."""
LENGTH = "FlexTensorListLength"

ARITIES = {RESERVE: 2, FROM_TENSOR: 2, GET_ITEM: 3, SET_ITEM: 3, STACK: 2, LENGTH: 1}
