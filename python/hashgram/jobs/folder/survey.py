"""What an output folder holds, and what a run would have to move. A survey changes nothing."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from hashgram.files.listing import Shard
from hashgram.files.location import FileInfo
from hashgram.files.paths import display_name
from hashgram.files.storage import at, digest_of, place_of
from hashgram.jobs.folder.manifest import (
    SCORED,
    UNREADABLE,
    WRITTEN,
    Manifest,
    is_as_written,
    load_manifest,
)
from hashgram.jobs.folder.paths import JOB, both_error, stem_of
from hashgram.jobs.folder.plan import FolderPlan
from hashgram.jobs.job import fingerprint_of
from hashgram.jobs.rules import Cutoffs
from hashgram.runtime.lazy import cached_property
from hashgram.runtime.threads import in_order

Item = TypeVar("Item")
Found = TypeVar("Found")


class Finding(NamedTuple):
    """About the outputs that have one name, and their manifest."""

    stem: str
    manifest: Manifest | None = None
    owner: Shard | None = None  # the input that they were made from, if the run names it
    is_remakable: bool = False  # whether that input is as it was
    is_of_job: bool = True
    is_current: bool = False
    is_obsolete: bool = False  # whether the manifest must go
    moves: Sequence[str] = ()  # the keys of the job's own files that must go
    obstacles: Sequence[tuple[str, str]] = ()  # the key of each other file in the way, and why


def read_note(path: str) -> str:
    with suppress(FileNotFoundError):
        return at(path).read().decode(errors="replace")
    return ""


class Surveyor:
    def __init__(self, plan: FolderPlan, own: Iterable[Shard], read: set[str]) -> None:
        """`own` are this task's shards, and `read` the resolved paths of all that the job reads."""
        self._plan, self._paths, self._read = plan, plan.paths, read
        self._named = {stem_of(shard.name): shard for shard in plan.shards}
        self._own = {stem_of(shard.name) for shard in own}
        self._digests: dict[str, str | None] = {}

    def each(self, look: Callable[[Item], Found], items: Iterable[Item]) -> list[Found]:
        """`map`, with many requests at once if the folder is remote."""
        found: list[Found] = []
        in_order(items, look, found.append, at(self._paths.root).requests_at_once)
        return found

    def _has_content(self, shard: Shard, manifest: Manifest) -> bool:
        """Whether an input has the content that a manifest is about. A version is a shortcut."""
        path, version = shard.entry.path, shard.entry.version
        if version and manifest.version:
            if version == manifest.version and place_of(path) == place_of(manifest.place):
                return True
            if version.split()[0] != manifest.version.split()[0]:  # the sizes
                return False
        if path not in self._digests:
            self._digests[path] = None
            with suppress(OSError):  # the work on the shard reports it
                self._digests[path] = digest_of(path)
        return self._digests[path] == manifest.digest

    @cached_property
    def _by_place(self) -> dict[str, Shard]:
        return {place_of(shard.entry.path): shard for shard in self._plan.shards}

    @cached_property
    def _by_size(self) -> dict[str, list[Shard]]:
        shards = defaultdict(list)
        for shard in self._plan.shards:
            shards[str(shard.entry.size)].append(shard)
        return shards

    def _owner(self, manifest: Manifest, named: Shard | None) -> tuple[Shard | None, bool]:
        """The named input that a manifest is about, if any, and whether it is unchanged."""
        if named and self._has_content(named, manifest):
            return named, True
        if shard := self._by_place.get(place_of(manifest.place)):
            return shard, self._has_content(shard, manifest)
        alike = self._by_size.get(manifest.version.partition(" ")[0], ())
        for shard in alike if manifest.has_records else ():
            with suppress(
                OSError
            ):  # it was renamed, unless it is a copy of one that is still there
                if self._has_content(shard, manifest) and not at(manifest.place).find():
                    return shard, True
        return None, False

    def _has_current_models(self, manifest: Manifest) -> bool:
        identity = self._plan.job.measure.models.identity
        return all(identity(name) == used for name, used in manifest.models.items())

    def scores_of(self, shard: Shard) -> Manifest | None:
        """The manifest of a shard's stored scores and bad records, if they are current."""
        manifest = load_manifest(self._paths.note(stem_of(shard.name) + SCORED))
        if (
            manifest
            and manifest.options == self._plan.job.scoring_fingerprint
            and manifest.settings == self._plan.settings_of(shard)
            and (self._plan.job.given.lenient or not manifest.bad)
            and self._has_content(shard, manifest)
            and self._has_current_models(manifest)
            and all(
                is_as_written(at(self._paths.note(name)).find(), written)
                for name, written in manifest.files.items()
            )
        ):
            return manifest
        return None

    def _present(self, keys: Iterable[str]) -> dict[str, FileInfo]:
        return {key: entry for key in keys if (entry := at(self._paths.path(key)).find())}

    def _obstacle(self, key: str, entry: FileInfo, finding: Finding, is_wanted: bool) -> str | None:
        """Why a file that is in the run's way is not the run's to move."""
        manifest = finding.manifest
        if at(entry.path).resolved() in self._read:
            raise both_error(entry.path)
        if entry.is_folder:
            raise ValueError(
                f"{display_name(entry.path)} is a folder, but an output needs its name"
            )
        if manifest is UNREADABLE:
            return None
        if manifest is None or key not in manifest.files:
            return "exists, and is not from an earlier run"
        if finding.owner is None:
            job = "" if is_wanted else " by a different job"
            return f"was made{job} from another input, {display_name(manifest.place)}"
        if manifest.files[key] and not is_as_written(entry, manifest.files[key]):
            return "has been edited since it was written"
        if not self._paths.is_named(key):
            return "holds rows that the earlier job dropped, which this run would leave out of date"
        return None

    def _examine(self, stem: str, cutoffs: Cutoffs | None, failed: Collection[str]) -> Finding:
        plan, named = self._plan, self._named.get(stem)
        wanted = self._paths.outputs(named.name) if named and stem in self._own else []
        # A run beside us saves a manifest before its files, so we look in the opposite order.
        present = self._present(wanted)
        manifest = load_manifest(self._paths.note(stem + WRITTEN))
        finding = Finding(stem, manifest, is_obsolete=manifest is not None)
        if manifest is UNREADABLE:
            finding = finding._replace(owner=named)
        elif manifest is not None:
            is_of_job = (
                manifest.options == plan.options
                and (cutoffs is None or manifest.cutoffs == fingerprint_of(cutoffs))
                and self._has_current_models(manifest)
            )
            if is_of_job and named and not wanted:  # another task's
                return Finding(stem, manifest)
            owner, is_remakable = self._owner(manifest, named)
            if is_of_job and not wanted and not (owner and stem_of(owner.name) in self._own):
                return Finding(stem, manifest)
            present |= self._present(key for key in manifest.files if key not in wanted)
            is_remakable = is_remakable and owner is not None and owner.name not in failed
            finding = finding._replace(owner=owner, is_remakable=is_remakable, is_of_job=is_of_job)
            if (
                named
                and (owner, is_remakable, is_of_job) == (named, True, True)
                and (cutoffs is None or manifest.settings == plan.settings_of(named, cutoffs))
                and (plan.job.given.lenient or not manifest.bad)
            ):
                finding = finding._replace(
                    is_obsolete=False, is_current=len(present) == len(wanted)
                )
        causes = {k: self._obstacle(k, entry, finding, k in wanted) for k, entry in present.items()}
        obstacles = [(key, cause) for key, cause in causes.items() if cause]
        moves = [key for key, cause in causes.items() if not cause and finding.is_obsolete]
        is_current = finding.is_current and not obstacles
        return finding._replace(moves=moves, obstacles=obstacles, is_current=is_current)

    def survey(self, cutoffs: Cutoffs | None, failed: Collection[str] = ()) -> list[Finding]:
        """Without `cutoffs`, any will do. `failed` are the names of shards that cannot be made.

        Other tasks' outputs are looked at only if the folder may hold another job's.
        """

        def examine(stems: Iterable[str]) -> list[Finding]:
            return self.each(lambda stem: self._examine(stem, cutoffs, failed), sorted(stems))

        names = at(self._paths.note("")).names()
        stems = {name.removesuffix(WRITTEN) for name in names if name.endswith(WRITTEN)}
        findings = examine(self._own | (stems - self._named.keys()))
        is_ours = read_note(self._paths.path(JOB)).startswith(self._plan.job_note(cutoffs))
        if not (is_ours and all(each.is_of_job for each in findings)):
            findings += examine((stems & self._named.keys()) - self._own)
        return findings
