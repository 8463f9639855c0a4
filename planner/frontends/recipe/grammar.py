"""The protobuf messages of a recipe, described here so that protobuf's own text parser reads it.

The options blocks are derived from the .tflite schema. Field numbers are arbitrary, since only text is ever read.
"""

import re
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

from planner import schema
from planner.frontends.recipe import operations
from planner.ir import limits
from planner.ir.errors import InputError, UnsupportedError

_Field = descriptor_pb2.FieldDescriptorProto

# A type is a numpy scalar's name, `string`, an enum (here or in the schema) or a message; [] makes it repeated.
_GRAPH = {
    "name": "string",
    "operand": "Operand[]",
    "operation": "Operation[]",
    "input": "string[]",
    "output": "string[]",
}
_MESSAGES = {
    "Recipe": _GRAPH | {"version": "uint32", "graph": "Graph[]", "signature_def": "Signature[]", "ext_offset": "bool"},
    "Graph": _GRAPH,
    "Operand": {
        "name": "string",
        "type": "TensorType",
        "shape": "Shape",
        "shape_signature": "Shape",
        "filler": "Filler",
        "quant": "Quantization",
        "is_variable": "bool",
        "make_sparse": "bool",
        "sparsity": "Sparsity",
    },
    "Sparsity": {"traversal_order": "Shape", "block_map": "Shape", "dim_metadata": "Level[]"},
    "Level": {"format": "DimensionType", "dense_size": "int32"}
    | dict.fromkeys(("array_segments", "array_indices"), "Indices"),
    "Indices": {"dim": "int32[]", "type": "IndexType"},
    "Shape": {"dim": "int32[]"},
    "Filler": {"tag": "string", "arg": "string[]"},
    "Quantization": dict.fromkeys(("min", "max", "scale"), "float32[]")
    | {"zero_point": "int64[]", "quantized_dimension": "int32"},
    "Operation": dict.fromkeys(("type", "extype", "custom_code"), "string")
    | {"input": "string[]", "output": "string[]", "version": "int32"}
    | {"matmul_options": "MatMul", "max_pool_with_argmax_options": "MaxPoolWithArgmax"},
    "MatMul": {"transpose_a": "bool", "transpose_b": "bool"},
    "MaxPoolWithArgmax": dict.fromkeys(("stride_w", "stride_h", "filter_width", "filter_height"), "int32")
    | {"padding": "Padding", "output_type": "TensorType", "include_batch_in_index": "bool"},
    "Signature": {"inputs": "Port[]", "outputs": "Port[]", "signature_key": "string", "subgraph_index": "uint32"},
    "Port": {"name": "string", "tensor": "string", "tensor_index": "uint32"},
}
_ENUMS = {"IndexType": dict(enumerate(("SparseIdxVecType_NONE", "INT32VEC", "UINT16VEC", "UINT8VEC")))}
_SCALARS = {
    "bool": _Field.TYPE_BOOL,
    "float32": _Field.TYPE_FLOAT,
    "int32": _Field.TYPE_INT32,
    "int64": _Field.TYPE_INT64,
    "string": _Field.TYPE_STRING,
    "uint32": _Field.TYPE_UINT32,
}
_BLOCK = re.compile(r"\b[a-z][a-z0-9_]{0,60}_options\b")
_MAX_BLOCK_SPELLINGS = 1000


def parse(data: bytes) -> Any:
    if len(data) > limits.MAX_RECIPE_BYTES:
        raise InputError(
            f"the recipe is larger than the limit of {limits.MAX_RECIPE_BYTES:,} bytes; "
            "use 'gaussian' fillers, or plan the .tflite file"
        )
    data = b"\n".join(data.splitlines())
    try:
        text = data.decode("utf-8-sig")
        return text_format.Parse(text, _recipe_class(text)())
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} of the recipe is not UTF-8 text; save the file as UTF-8") from error
    except (text_format.ParseError, ValueError) as error:
        raise InputError(f"this is not a valid recipe: {_brief(error)}; correct it there") from error


def options(operation: Any, builtin: str, label: str) -> schema.Table | None:
    """The operation's options table, with tflchef's defaults for what it leaves out."""
    table = operations.options_tables().get(builtin)
    blocks = [(field, block) for field, block in operation.ListFields() if field.name.endswith("_options")]
    if blocks and builtin == "CUSTOM":
        raise UnsupportedError(f"{label} is a TensorFlow operator with no kernel here; use a builtin operator")
    for field, _ in blocks:
        if field.message_type.name != table or len(blocks) > 1:
            raise InputError(f"{label} cannot take {field.name}; give it only the options block of its own type")
    if table is None or (builtin == "RESHAPE" and not blocks):  # An empty new_shape would ask for a scalar.
        return None
    given = {field.name: value for _, block in blocks for field, value in block.ListFields()}
    values = {}
    for field in schema.fields(table):
        spelled = (given[spelling] for spelling in _spellings(field) if spelling in given)
        values[field.name] = next(spelled, () if field.is_vector else operations.default(table, field.name))
    return schema.Table(table, values)


def _brief(error: Exception) -> str:
    """The parser's line, column and complaint, without its copy of the whole line."""
    message = re.sub(r"^(\d+):(\d+) : (?:'.*': )?", r"line \1, column \2: ", str(error), flags=re.DOTALL)
    return ascii(message[:200].rstrip("."))[1:-1]


def _spellings(field: schema.TableField) -> tuple[str, ...]:
    return operations.FIELD_SPELLINGS.get(field.name, (field.name,))


def _recipe_class(text: str) -> Any:
    """The recipe message. tflchef puts underscores in block names at whim, so it has them as this text spells them."""
    messages = dict(_MESSAGES)
    blocks = {}
    for block in list(dict.fromkeys(_BLOCK.findall(text)))[:_MAX_BLOCK_SPELLINGS]:
        if table := operations.options_tables().get(operations.builtin_of_block(block) or ""):
            blocks[block] = table
            messages[table] = {name: _kind(field) for field in schema.fields(table) for name in _spellings(field)}
    messages["Operation"] = messages["Operation"] | blocks

    file = descriptor_pb2.FileDescriptorProto(name="recipe.proto", syntax="proto2")
    for name, fields in messages.items():
        file.message_type.append(_message(name, fields, messages))
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Recipe"))


def _kind(field: schema.TableField) -> str:
    return (field.enum or field.scalar or "string") + ("[]" if field.is_vector else "")


def _message(name: str, fields: dict[str, str], messages: dict[str, dict[str, str]]) -> descriptor_pb2.DescriptorProto:
    message = descriptor_pb2.DescriptorProto(name=name)
    for number, (field_name, declared) in enumerate(fields.items(), 1):
        kind = declared.removesuffix("[]")
        label = _Field.LABEL_OPTIONAL if kind == declared else _Field.LABEL_REPEATED
        field = message.field.add(name=field_name, number=number, label=label, json_name=f"field{number}")
        if kind in _SCALARS:
            field.type = _SCALARS[kind]
        elif kind in messages:
            field.type, field.type_name = _Field.TYPE_MESSAGE, f".{kind}"
        else:
            # Enums share member names such as NONE, so each gets a scope of its own.
            enum = message.nested_type.add(name=f"Scope{number}").enum_type.add(name=kind)
            for value, member in sorted((_ENUMS.get(kind) or schema.enum_names(kind)).items()):
                enum.value.add(name=member, number=value)
            field.type, field.type_name = _Field.TYPE_ENUM, f".{name}.Scope{number}.{kind}"
    return message
