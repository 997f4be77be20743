"""The step from stored descriptors to scores, alerts and events."""

from collections.abc import Iterator
from functools import cache, partial, reduce
from operator import or_
from typing import Annotated, Any, ClassVar

import numpy as np
import xarray as xr
from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from tdaflow.analysis import learn_baseline, monitor
from tdaflow.core.errors import InputError, SpecError, TdaflowError
from tdaflow.core.model import Model, Names
from tdaflow.pipeline import delivery
from tdaflow.pipeline.context import Context, WaitingError
from tdaflow.pipeline.document import with_environment
from tdaflow.pipeline.labels import Time, count_until
from tdaflow.pipeline.report import StepReport
from tdaflow.pipeline.standing import is_current, mark, resume, standing
from tdaflow.pipeline.steps.base import Estimate, Selecting, StoreStep, Update
from tdaflow.store.commit import Writer, locked, writing
from tdaflow.store.snapshot import BASELINE, Snapshot
from tdaflow.store.verbs import read, staged


class Period(Model):
    """From one time to another, both included."""

    start: Time | None = None
    """By default, the first window."""
    end: Time
    """A date stands for all of that day."""


def _as_period(value: Any) -> Any:
    is_pair = isinstance(value, list) and len(value) == 2
    return {"start": value[0], "end": value[1]} if is_pair else value


class MonitorStep(Selecting, StoreStep):
    """Scores against a baseline that is learned once, and the new events among their alerts."""

    baseline: Annotated[
        PositiveInt | Period,
        BeforeValidator(_as_period, json_schema_input_type=int | Period | list[Any]),
    ]
    """The period of usual behaviour: [start, end], {end: ...}, or a count of first windows."""
    false_alarm_rate: Annotated[float, Field(gt=0, le=0.5)] | None = None
    """The share of usual windows that may alert."""
    pool: Names = ()
    """Dimensions, such as channel, whose entries share one score."""
    gap: NonNegativeInt | None = None
    """The most quiet windows inside one event."""
    events: str | None = None
    """A jsonl dataset that collects the events."""
    webhook: str | None = Field(default=None, repr=False)
    """A URL that new events are posted to. Keep it out of the file: "${ALERT_URL}"."""

    verb = "monitor"
    follows = ("describe",)
    not_in_recipe: ClassVar[set[str]] = {"input", "output", "gap", "events", "webhook"}

    def datasets(self) -> Iterator[tuple[str, str, tuple[str, ...], bool]]:
        yield from super().datasets()
        if self.events:
            yield "events", self.events, ("jsonl",), True

    def check(self) -> None:
        self._url()

    def perform(self, run: Context, report: StepReport) -> None:
        super().perform(run, report)
        self._deliver(run, run.snapshot(self.output), report)

    def pending(self, run: Context, current: Snapshot | None) -> Update | None:
        source = run.snapshot(self.input)
        if is_current(current, source):
            return None
        start = standing(current, source)
        usual = Snapshot.find(current.place / BASELINE) if current and start else None
        if current and usual and current.record["baseline"] == usual.record["generation"]:
            # Scores stand only as long as the windows that the baseline was learned from do.
            period = slice(0) if start == current.length else self._period(read(source))
            if period and period.stop <= start:
                return partial(self._score, run, source, start, usual)
        features = self.loaded(source, "dataset", "array")
        if (period := self._period(features)) is None:
            raise WaitingError("the baseline period to end")
        # A copy, because a view would keep the labels of all the windows in memory.
        return partial(self._learn, run, source, features.isel(time=period).copy(deep=True))

    def estimate(self, source: Any) -> Estimate:
        features = self.selected(source)
        try:
            scores = monitor(features, slice(None), self.false_alarm_rate, pool=self.pool)
        except InputError:  # Too few windows for any baseline yet. A run would wait for more.
            return Estimate()
        nbytes = sum(array.nbytes for array in scores.data_vars.values())
        return Estimate(
            scores, scores["score"].sizes, scores["score"].data.npartitions, None, nbytes
        )

    def _period(self, features: xr.Dataset) -> slice | None:
        """The positions of the baseline's windows, once no more of them can arrive."""
        if "time" not in features.dims:
            raise InputError(f"{self.input} has no time dimension, so it cannot be monitored.")
        times = features.indexes["time"]
        if isinstance(self.baseline, int):
            return slice(self.baseline) if len(times) >= self.baseline else None
        start, count = self.baseline.start, count_until(times, self.baseline.end)
        first = 0 if start is None else count_until(times, start, before=True)
        return slice(first, count) if count < len(times) else None

    def _learn(
        self, run: Context, source: Snapshot, period: xr.Dataset, writer: Writer, report: StepReport
    ) -> None:
        learned = learn_baseline(period, false_alarm_rate=self.false_alarm_rate, pool=self.pool)
        with writing(writer.place / BASELINE) as keeper:
            usual = staged(keeper, learned).commit()
            keeper.sweep()
        self._score(run, source, 0, usual, writer, report)

    def _score(
        self,
        run: Context,
        source: Snapshot,
        start: int,
        usual: Snapshot,
        writer: Writer,
        report: StepReport,
    ) -> None:
        start = resume(writer, start)
        features = self.loaded(source, "dataset", "array", start=start)
        learned = read(usual).compute()
        scores = monitor(features, learned)
        if (blind := learned["threshold"].isnull()).any():
            arrays = features.values() if isinstance(features, xr.Dataset) else [features]
            has_values = (a.notnull().any(set(a.dims) - set(blind.dims)) for a in arrays)
            if len(cells := np.argwhere((blind & reduce(or_, has_values)).values)):
                first = [
                    f" {d} {blind[d].values[i]}" for d, i in zip(blind.dims, cells[0], strict=True)
                ]
                run.warn(
                    f"{len(cells):,} series of {self.input} have values but no baseline, so they "
                    f"can never alert. The first is{','.join(first)}. Choose a baseline period "
                    "that covers them, and rebuild."
                )
        baseline = usual.record["generation"]
        self.commit(run, writer, report, scores, start > 0, mark(source), baseline=baseline)

    def _deliver(self, run: Context, scores: Snapshot, report: StepReport) -> None:
        senders: dict[str, Any] = {}
        if self.events:
            senders["file"] = partial(delivery.append_lines, run.catalog[self.events].place())
        if url := self._url():
            senders["webhook"] = partial(delivery.post, url)
        if all(delivery.Cursor(scores, channel).is_current for channel in ("run", *senders)):
            return
        run.held.enter_context(locked(scores.place, run.wait))
        scores = Snapshot.open(scores.place)
        since = cache(partial(delivery.events_since, read(scores), self.output, self.gap))

        # The caller has its events only when the run returns, so that cursor moves last.
        own = delivery.Cursor(scores, "run")
        news = own.unheard(since)
        run.report.events += news
        report.details["events"] = len(news)
        for event in news:
            run.observer.event(event)
        run.on_success.append(partial(own.advance, news))
        for channel, send in senders.items():
            cursor = delivery.Cursor(scores, channel)
            try:
                send(batch := cursor.unheard(since))
            except TdaflowError as error:
                run.failures.append(error)
            else:
                cursor.advance(batch)

    def _url(self) -> str:
        url = with_environment(self.webhook or "")
        if url and not url.startswith(("http://", "https://")):
            raise SpecError(
                "a webhook is a URL that starts with https:// or http://.", ("webhook",)
            )
        return url
