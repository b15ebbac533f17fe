std = "luajit"
max_line_length = 100

-- Scripts get the library as a global; the library itself must require what it uses.
for _, folder in ipairs({ "scripts", "examples", "t" }) do
  files[folder] = { read_globals = { "ea" } }
end

exclude_files = { "t/stored" } -- released files, kept as they were

-- Tests hold whole programs as text.
files.t.max_line_length = 140

-- Stubs only declare: they use no arguments, never read their table (241), and name that global.
files["lua/meta"] = { unused_args = false, ignore = { "241" }, globals = { "ea" } }
