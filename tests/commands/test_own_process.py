import subprocess
import sys

_CONVERSIONS = """
import sys
from acoustic_jobs.execution.own_process import prepare_for_imports
if sys.argv[1:]:
    prepare_for_imports()
import duckdb, pyarrow
rows = pyarrow.table({"level": [1.0, 2.0]})
print(duckdb.sql("SELECT sum(level) FROM rows").fetchall()[0][0], "pandas" in sys.modules)
"""


def test_arrow_and_duckdb_work_without_loading_an_installed_pandas():
    def printed(*arguments):
        command = [sys.executable, "-c", _CONVERSIONS, *arguments]
        return subprocess.check_output(command, text=True).split()

    assert printed() == ["3.0", "True"]
    assert printed("prepared") == ["3.0", "False"]
