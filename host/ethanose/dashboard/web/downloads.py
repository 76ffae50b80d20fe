"""What scripts read, and the files that people download."""

import tempfile
from collections.abc import Iterator
from typing import IO, Any

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from ethanose.dashboard import dataset
from ethanose.dashboard.fleet.rows import Row
from ethanose.dashboard.history.drives import Drive
from ethanose.dashboard.history.export import as_csv, utc
from ethanose.dashboard.history.exposures import Exposure
from ethanose.dashboard.store.exposures import Query
from ethanose.dashboard.web.actions import require_owner
from ethanose.dashboard.web.site import Site, View

PAGE_ENTRIES = 1000


class Downloads:
    def __init__(self, site: Site) -> None:
        self._site, self._store = site, site.store

    def units(self, _: Request) -> Response:
        return _json([_unit(row) for row in self._site.rows()])

    def exposures(self, request: Request) -> Response:
        query = Query(unit=request.query_params.get("unit", ""))
        skip = View.of(request).page * PAGE_ENTRIES
        return _json(list(map(_exposure, self._store.exposures.newest(query, PAGE_ENTRIES, skip))))

    def drives(self, request: Request) -> Response:
        unit, skip = _required(request, "unit"), View.of(request).page * PAGE_ENTRIES
        return _json(list(map(_drive, self._store.drives.newest(unit, PAGE_ENTRIES, skip))))

    def orders(self, _: Request) -> Response:
        return _json(self._site.monitor.dispatcher.orders())

    def alerts(self, request: Request) -> Response:
        lines = as_csv(self._store.exposures.exported(View.of(request).query))
        return StreamingResponse(lines, media_type="text/csv", headers=_save("ethanose-alerts.csv"))

    def recording(self, request: Request) -> Response:
        exposure = self._site.exposure(_required(request, "unit"), _required(request, "exposure"))
        if (curve := self._store.parts.curve(exposure)) is None:
            raise HTTPException(404, "The unit has not sent this exposure's readings yet.")
        name = f"{exposure.unit}_{exposure.id}{'' if curve.whole else '_provisional'}.csv"
        content = dataset.as_csv(curve.recording())
        return Response(content, media_type="text/csv", headers=_save(name))

    def dataset(self, request: Request) -> Response:
        require_owner(request.user)
        file = tempfile.TemporaryFile()  # noqa: SIM115, since `_drain` closes it
        if not dataset.write_dataset(self._store, file):
            file.close()
            raise HTTPException(
                404, "There is nothing to export yet. Give exposures an outcome, or fetch drives."
            )
        saving = _save("ethanose-dataset.zip")
        return StreamingResponse(_drain(file), media_type="application/zip", headers=saving)

    def model(self, request: Request) -> Response:
        model_id = request.path_params["id"]
        if (content := self._store.models.content(model_id)) is None:
            raise HTTPException(404, "There is no such model.")
        return Response(content, media_type="application/json", headers=_save(f"{model_id}.json"))


def _required(request: Request, name: str) -> str:
    if value := request.query_params.get(name):
        return value
    raise HTTPException(400, f"Add {name}=ID to the address.")


def _json(content: object) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")


def _save(name: str) -> dict[str, str]:
    return {"content-disposition": f'attachment; filename="{name}"'}


def _drain(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while block := file.read(1 << 20):
            yield block


def _unit(row: Row) -> dict[str, Any]:
    report = row.unit.presence.report
    return {
        "unit": row.unit.name,
        "state": row.condition.key,
        "since": utc(row.since_s),
        "detail": row.detail,
        "attention": row.attention,
        "last_seen": utc(row.unit.seen_s),
        "unacknowledged": row.waiting,
        "drives_to_look_at": row.drives_waiting,
        "missed_alerts": row.unit.missed_alerts,
        "verdict": row.verdict and row.verdict.explanation,
        "model": report and report.model.id,
    }


def _exposure(exposure: Exposure) -> dict[str, Any]:
    return {
        "unit": exposure.unit,
        "exposure": exposure.id,
        "began": utc(exposure.began_s),
        "peak": exposure.peak,
        "place": exposure.place,
        "duration_s": exposure.duration_s,
        "course": exposure.course,
        "faded": exposure.faded,
        "provisional": not exposure.ended,
        "test": exposure.latest.test,
        "waiting": exposure.waiting,
        "outcome": exposure.outcome,
        "notes": [
            {"time": utc(note.time_s), "who": note.who, "outcome": note.outcome, "text": note.text}
            for note in exposure.notes
        ],
    }


def _drive(drive: Drive) -> dict[str, Any]:
    return {
        "drive": drive.boot_id,
        "began": utc(drive.began_s),
        "duration_s": drive.length_s,
        "status": drive.status,
        "coverage": drive.coverage,
        "concerns": list(drive.concerns.values()),
        "waiting": drive.waiting,
    }
