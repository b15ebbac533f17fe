std = "luajit"
max_line_length = 100

-- Scripts get the library as a global; the library itself must require what it uses.
for _, folder in ipairs({ "scripts", "examples", "t" }) do
  files[folder] = { read_globals = { "ea" } }
end

-- Stubs have no bodies, and declare that global.
files["lua/meta"] = { unused_args = false, globals = { "ea" } }
