"""Stock DuckDB with the ducklake extension: reads one JSON string of SQL per line, writes one JSON result."""
import json
import pathlib
import sys
import time

import duckdb

connection = duckdb.connect(
    config={"autoinstall_known_extensions": False, "allow_unsigned_extensions": "signatures-checked" in sys.argv}
)
site = pathlib.Path(duckdb.__file__).parents[1]
for name in ("sqlite_scanner", "postgres_scanner", "httpfs", "ducklake"):
    connection.load_extension(str(next(site.glob(f"duckdb_extension_{name}/extensions/*/{name}.duckdb_extension"))))
connection.execute("SET enable_progress_bar = false")

for line in sys.stdin:
    sql = json.loads(line)
    start = time.perf_counter()
    try:
        result = connection.sql(sql)
        rows = [] if result is None else result.project("COLUMNS(*)::VARCHAR").fetchall()
        response = {"rows": rows, "seconds": time.perf_counter() - start}
    except duckdb.Error as error:
        response = {"error": str(error)}
    print(json.dumps(response), flush=True)
