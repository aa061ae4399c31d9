"""Adds the nodes with which the core frees XLA's compiled code, for which TensorFlow has no API.

A session keeps that code in one resource of its CPU device, and makes the resource again when it is
missing. So DestroyResourceOp frees the code, given a handle that names the resource.
"""

from gateway._load.plan import Action
from gateway._load.repairs.draft import Draft
from gateway._tf import dtypes, protos

# This is TensorFlow's Hash64 of the mangled name of DeviceCompiler<LocalExecutable, LocalClient>.
_TYPE = 7728295535150465279


def add_freeing(draft: Draft) -> Action:
    handle = protos.message("TensorProto")(dtype=dtypes.RESOURCE_CODE)
    handle.resource_handle_val.add(
        device="/job:localhost/replica:0/task:0/device:CPU:0",
        container="localhost",
        name="xla_device_compiler",
        hash_code=_TYPE,
    )
    serialized = draft.string_input()  # a handle itself cannot be fed
    parsed = draft.add("ParseTensor", serialized, out_type=dtypes.RESOURCE_CODE)
    destroy = draft.add("DestroyResourceOp", parsed.name)
    destroy.attr["ignore_lookup_error"].b = True
    destroy.device = "/device:CPU:0"
    text = handle.SerializeToString().decode(errors="surrogateescape")
    return Action((destroy.name,), ((serialized, text),))
