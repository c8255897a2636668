"""Recordings in Glacier or an archive tier. MinIO has neither, so the proxy answers as Amazon."""

import re
import tomllib

from command_line import run_command
from operations.site_runs import assert_as_in_folder
from operations.store_proxy import Fault

RESTORED = (
    "<RestoreStatus><IsRestoreInProgress>false</IsRestoreInProgress>"
    "<RestoreExpiryDate>2099-01-01T00:00:00.000Z</RestoreExpiryDate></RestoreStatus>"
)
GLACIER_DAY, TIERED_FILE = "/2024-01-30/", "archive/pump/2024-01-31/060000.wav"


def archive_old_recordings(proxy, *, is_restored=False):
    """A day goes to Glacier, and one more file to a tier that listings do not show."""

    def edit_listing(xml, headers):
        is_asked = headers.get("x-amz-optional-object-attributes") == "RestoreStatus"
        glacier = "<StorageClass>GLACIER</StorageClass>" + RESTORED * (is_restored and is_asked)
        standard = rf"({GLACIER_DAY}\d+\.wav</Key>.*?)<StorageClass>STANDARD</StorageClass>"
        return re.sub(standard, rf"\1{glacier}", xml)

    def fault_for(method, path):
        is_cold = (GLACIER_DAY in path and path.endswith(".wav")) or TIERED_FILE in path
        return Fault.COLD if is_cold and method == "GET" and not is_restored else None

    proxy.edit_listing, proxy.fault_for = edit_listing, fault_for


def test_cold_recordings_wait_until_restored_and_later_count_as_expired(
    s3_site, audio_bucket, lake_bucket, proxy, finished_site
):
    archive_old_recordings(proxy)
    summary = s3_site.nightly(lake=lake_bucket)
    assert (summary.troubles, summary.files_read, summary.unmatched_count) == ([], 24 - 8 - 1, 0)
    assert "1 recordings are in an archive tier" in summary.warnings[0]
    # Once by signed URL and once through s3fs, with no retry of either.
    assert [TIERED_FILE in path for _, path in proxy.faults] == [True, True]

    archive_old_recordings(proxy, is_restored=True)
    assert s3_site.nightly(lake=lake_bucket).files_read == 8 + 1
    # The alarm keeps the id that it got before its first days were restored.
    assert_as_in_folder(lake_bucket, finished_site, without=["alarm_id"])

    archive_old_recordings(proxy)
    log = f"{audio_bucket.removeprefix('s3:/')}/operating.csv"
    # A new time zone's name makes the run read the logs again, and one of them is cold too.
    s3_site.edit("fleet.toml", "archive =", 'timezone = "Etc/UTC"\narchive =')
    proxy.fault_for = lambda *request: Fault.COLD if request == ("GET", log) else None
    summary = s3_site.nightly(lake=lake_bucket)
    assert summary.troubles == [] and "operating.csv is in cold storage" in summary.warnings[0]
    tables = s3_site.tables(lake_bucket)
    assert len(tables["spectra"]) == 24
    assert tables["logs"].equals(finished_site.tables()["logs"])
    assert tables["recordings"]["archived"].to_pylist().count(False) == 8


def test_init_learns_from_the_recordings_that_can_be_read(audio_bucket, proxy, tmp_path):
    archive_old_recordings(proxy)
    fleet_file = tmp_path / "fleet.toml"
    outcome = run_command("init", f"{audio_bucket}/archive", "--fleet", fleet_file)
    assert outcome.exit_code == 0, outcome.err
    assert "tach" in tomllib.loads(fleet_file.read_text())["machines"]["fan"]
    assert "once they are restored: 8." in run_command("check", "--fleet", fleet_file).out
