#!/usr/bin/env t/run
-- Installing from the tarball and from a clone, and uninstalling.
local tap = require("tap")

if os.getenv("GPUEA_QUICK") then tap.skip_all("it builds gpuea twice") end

-- Nothing of the make that runs the tests may reach these builds but its cache. They are quickest
-- with the flags that filled the cache, or else with no optimisation.
local MAKE = "env -u MAKEFLAGS -u SANITIZE -u BUILD make -s "
  .. (os.getenv("CCACHE") and "" or "CFLAGS=-O0 ")

local function succeeds(command, name)
  local result = tap.shell('top=$PWD; cd "$TEST_FOLDER" && ' .. command)
  tap.ok(result.status == 0, name, result.err)
  return result.out
end

local function learns(binary, name)
  local out = succeeds(
    ("cd / && env -u LUA_PATH %s run biohel --preset classic --device cpu"):format(binary),
    name
  )
  tap.has(out, "test accuracy", name .. ": it learns")
end

succeeds(
  MAKE .. '-C "$top" dist BUILD="$TEST_FOLDER" && tar -xzf gpuea-' .. ea.version .. ".tar.gz",
  "make dist"
)
local make = MAKE .. "-C gpuea-" .. ea.version .. " "
succeeds(
  'cd gpuea-*/ && for f in pyproject.toml python/gpuea/__init__.py; do cmp $f "$top/$f" || exit; done',
  "it has the Python package"
)

-- Of the folders that are there before, even an empty one must stay.
local staged = 'DESTDIR="$TEST_FOLDER/st age" PREFIX=/usr/local'
local before =
  succeeds("mkdir -p 'st age/usr/local/bin' && find 'st age' | sort", "a staging folder")
succeeds(
  make .. "install " .. staged .. " && " .. make .. "install " .. staged,
  "install with DESTDIR, twice"
)
for _, path in ipairs({
  "bin/gpuea",
  "lib/libgpuea.so",
  "lib/libgpuea.so.0",
  "include/gpuea.h",
  "share/man/man1/gpuea.1",
  "share/bash-completion/completions/gpuea",
  "share/gpuea/luals/gpuea.lua",
  "share/doc/gpuea/LICENSE",
  "share/doc/gpuea/docs/reference.md",
}) do
  tap.ok(#(tap.read(tap.folder .. "/st age/usr/local/" .. path) or "") > 0, path)
end
succeeds("! grep -rF 'st age' 'st age'", "no installed file names DESTDIR")
tap.is(
  succeeds(make .. "uninstall " .. staged .. " >/dev/null && find 'st age' | sort", "uninstall"),
  before,
  "it leaves all as it was"
)

succeeds(make .. 'install PREFIX="$TEST_FOLDER/a" && rm -r gpuea-*', "install from the tarball")
learns('"$TEST_FOLDER/a/bin/gpuea"', "from the tarball")
tap.write("example.c", tap.read("docs/embedding.md"):match("```c\n(.-)```"))
local PKG_CONFIG = 'PKG_CONFIG_PATH="$PWD/a/lib/pkgconfig" pkg-config '
tap.is(
  succeeds(PKG_CONFIG .. "--modversion gpuea", "pkg-config"),
  ea.version .. "\n",
  "its version"
)
local link = ("cc example.c $(%s --cflags --libs gpuea) && LD_LIBRARY_PATH=a/lib ./a.out"):format(
  PKG_CONFIG
)
tap.has(succeeds(link, "a C program builds against it"), "the minimum is at 2.00")

if tap.shell("test -e .git && git rev-parse HEAD").status == 0 then
  local install = MAKE .. '-C clone install PREFIX="$TEST_FOLDER/b"'
  succeeds(
    'git clone -q "file://$top" clone && ' .. install .. " && rm -rf clone",
    "install from a clone"
  )
  learns('"$TEST_FOLDER/b/bin/gpuea"', "from a clone")
else
  tap.skip("not a git checkout")
end
tap.done()
