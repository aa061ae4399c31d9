"""Ties a model reference to the description of the version that it serves."""

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._graph.specs import SignaturePlan
from gateway._load.plan import Plan, Version
from gateway._watch.listeners import Listeners
from gateway._watch.watcher import Watcher


class Versions:
    """Describes the version that a model serves now. Any number of threads may use it at once.

    A model and all its signatures share one of these, so each of them keeps the model loaded.
    """

    def __init__(self, ref: _native.ModelRef, source: Plan | Watcher) -> None:
        self.ref = ref
        self.source = Version(source) if isinstance(source, Plan) else source
        self.listeners = Listeners()

    @property
    def current(self) -> Version:
        source = self.source
        return source if isinstance(source, Version) else source.current

    @property
    def watcher(self) -> Watcher:
        if isinstance(self.source, Version):
            raise GatewayError(
                "The model is not watched, so it has only one version. Watch the parent of its "
                "version folders.",
                StatusCode.FAILED_PRECONDITION,
            )
        return self.source

    def signature(self, key: str | None) -> SignaturePlan:
        """Describes the signature with that key or, if the key is None, the default one."""
        while True:
            plan = self.current.plan
            for index, signature in enumerate(plan.signatures):
                if signature.key == key or (key is None and index == plan.default_signature):
                    return signature
            self.ref.signature(key)  # the core words the error, unless a new version has the key
