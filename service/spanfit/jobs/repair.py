"""Replacing a champion whose blobs are damaged, with only its summary to go by."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from spanfit.modeling.gate import Verdict
from spanfit.modeling.spec import retrain_spec


@dataclass(frozen=True, slots=True)
class DamagedChampion:
    version: int
    summary: Mapping[str, Any]
    can_predict: bool

    def spec_to_repeat(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """Names the features, so that no column joins which the champion's callers do not send."""
        spec = retrain_spec(self.summary, request) | {"features": self.summary["features"]}
        spec.pop("ignore", None)
        return spec

    def is_reversed_by(self, challenger: Mapping[str, Any]) -> bool:
        """Callers know two classes by their order: `?threshold=` means the second."""
        classes = self.summary["classes"] or []
        return len(classes) == 2 and challenger["classes"] == classes[::-1]

    def judge(self, challenger: Mapping[str, Any], promote: str) -> Verdict:
        """`challenger` is the new version's summary."""
        reason = f"The champion, version {self.version}, is damaged, so the two were not compared."
        passed = not self.can_predict or self._suits_callers(challenger)
        if not passed:
            reason += (
                " It still predicts, and this version's inputs or answers differ from its own."
                " Once its callers are ready, move the alias yourself."
            )
        if promote != "if_better":
            reason = f"`promote` is `{promote}`. {reason}"
        promoted = passed if promote == "if_better" else promote == "always"
        return Verdict(promoted, reason, passed, champion_version=self.version)

    def _suits_callers(self, challenger: Mapping[str, Any]) -> bool:
        answers_alike = all(challenger[part] == self.summary[part] for part in ("targets", "task"))
        return answers_alike and _required(challenger) <= _required(self.summary)


def _required(summary: Mapping[str, Any]) -> set[str]:
    return set(summary["features"]) - set(summary["optional"])
