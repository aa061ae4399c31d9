"""Sends requests to Java, from any thread. Callback.java is the other end."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gateway import _native
from gateway._errors import GatewayError, Reason, StatusCode, closed
from gateway._java import wire
from gateway._java.wire import Record

if TYPE_CHECKING:
    from gateway._ops.packs.pack import Pack


class Callback:
    """Stands for one Java object that answers requests. It does not keep that object alive."""

    def __init__(self, address: Record) -> None:
        self._address = int(address["method"]), int(address["id"])

    def ask(self, request: str, **fields: Any) -> Record:
        encoded = _native.call_java(*self._address, wire.encode({"request": request, **fields}))
        if encoded is None:  # Java has collected the model
            raise closed()
        reply: Record = wire.decode(encoded)
        if error := reply.get("error"):
            code, reason = StatusCode[error["code"]], Reason[error["reason"]]
            raise GatewayError(error["message"], code, reason)
        return reply

    def packs(self) -> Sequence["Pack"]:
        """Lists the op packs that are on Java's classpath now."""
        if not (entries := self.ask("packs")["packs"]):
            return ()  # without the time that the imports take
        from gateway._java.packs import on_classpath

        return on_classpath(entries, self)
