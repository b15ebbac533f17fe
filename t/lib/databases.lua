-- Running SQL in SQLite, and in PostgreSQL and MariaDB servers that last as long as the test.
local tap = require("tap")

local databases = {}

local KINDS = {
  { name = "sqlite", probe = "command -v sqlite3", hex = "lower(hex(%s))", client = "sqlite3" },
  {
    name = "postgresql",
    probe = "command -v initdb || ls /usr/lib/postgresql/*/bin/initdb",
    hex = "encode(convert_to(%s, 'UTF8'), 'hex')",
  },
  { name = "mariadb", probe = "command -v mariadb-install-db", hex = "lower(hex(%s))" },
}

local function start(kind)
  local client = tap.folder .. "/" .. kind.name
  kind.server = io.popen(("t/lib/database %s %s"):format(kind.name, client), "w")
  tap.shell(("until [ -e %s ]; do sleep 0.1; done"):format(client))
  assert(tap.read(client) ~= "", kind.name .. " did not start")
  kind.client = "sh " .. client
end

local running
function databases.all()
  if running then return running end
  running = {}
  for _, kind in ipairs(KINDS) do
    if tap.shell(kind.probe).status ~= 0 then
      assert(not os.getenv("GPUEA_REQUIRE_DATABASES"), "no " .. kind.name)
      tap.skip("no " .. kind.name)
    elseif not kind.client and os.getenv("GPUEA_QUICK") then
      tap.skip(kind.name .. " takes seconds to start")
    else
      if not kind.client then start(kind) end
      running[#running + 1] = kind
    end
  end
  return running
end

-- The value of an expression in hexadecimal, a line for each row. A row is a list of literals.
function databases.evaluate(kind, expression, columns, rows)
  local lines = { ("CREATE TEMPORARY TABLE t (place INTEGER, %s);"):format(columns) }
  for place, row in ipairs(rows) do
    lines[place + 1] = ("INSERT INTO t VALUES (%d, %s);"):format(place, table.concat(row, ", "))
  end
  lines[#lines + 1] = ("SELECT %s FROM t ORDER BY place;\n"):format(kind.hex:format(expression))
  local result = tap.shell(kind.client .. " <" .. tap.write("model.sql", table.concat(lines, "\n")))
  return result.err .. result.out
end

return databases
