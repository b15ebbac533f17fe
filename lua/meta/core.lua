---@meta gpuea.core
-- The private C module, which src/bind/ implements. This folder is not embedded in the binary.
--
-- Another file in this folder adds functions to the module by opening the class again:
--
--   ---@meta
--   ---@class ea.Core
--   local core = {}

---@class ea.Core
local core = {}

-- Handles: src/bind/handle.c

---Owns an object of the core. Using it after `free`, or as another type of object, is an error.
---@class ea.Handle: userdata

---Releases the object. A second call does nothing.
---@param handle ea.Handle
function core.free(handle) end

-- The system: src/bind/system.c

---@return number seconds since this context was made, on a monotonic clock
function core.now() end

---@param kind ea.ErrorKind
---@param message string
function core.note_cause(kind, message) end

---Whether Ctrl-C was pressed since the last call. If so, the next one is caught again.
---@return boolean
function core.take_interrupt() end

---@param path string from the root of the source tree
---@return string? content
function core.embedded(path) end

---@return string[]
function core.embedded_paths() end

---One block of the random number generator, from a counter and a key in 32-bit words.
---@param x integer
---@param y integer
---@param z integer
---@param w integer
---@param key_low integer
---@param key_high integer
---@param seven_rounds? boolean
---@return integer[] words
function core.philox(x, y, z, w, key_low, key_high, seven_rounds) end

-- YAML: src/bind/yaml.c

---@class ea.YamlEvent
---@field type "scalar"|"alias"|"list"|"map"|"end"
---@field line integer
---@field text? string of a scalar
---@field plain? boolean the scalar has no quotes and no tag

---@param source string
---@param path string for messages
---@return ea.YamlEvent[]
function core.parse_yaml(source, path) end

-- Devices: src/bind/device.c

---@class ea.Card
---@field name string
---@field memory integer in bytes
---@field capability integer 90 for 9.0
---@field multiprocessors integer

---Cards count from 1, and 0 is the CPU. A card may still fail to start, which `wait` reports.
---@param settings {card: integer, threads: integer, simd: string, memory: integer}
---@return ea.Handle device
function core.open_device(settings) end

---Blocks until the device has done all the work given to it.
---@param device ea.Handle
function core.wait(device) end

---@param device ea.Handle
---@return integer
function core.used_bytes(device) end

---@return {simd: string, threads: integer, memory: integer}
function core.describe_cpu() end

---Whether the CUDA driver loads. It is not started.
---@return boolean
function core.has_driver() end

---@return ea.Card[]? cards
---@return string? problem
function core.describe_cards() end

---@return string? version
---@return string? problem
function core.nvrtc_version() end

---Compiles a file of kernels/, or finds it in the cache. It needs no card.
---@param file string
---@param capability integer 90 for 9.0
---@return integer size_bytes
function core.compile(file, capability) end

-- Data sets: src/bind/table.c

---@class ea.Description
---@field [integer] ea.Attribute the columns, with the target last
---@field rows integer
---@field class_rows integer[] in the order of the target's values
---@field class_totals number[] their summed weights, or the same if there are none
---@field weights? string the name of the column of row weights
---@field least? number of a numeric target
---@field most? number
---@field mean? number by the rows' weights

---@param columns ea.Column[] with the target last
---@param row_count integer
---@param weights? ea.Column
---@return ea.Handle data
function core.from_columns(columns, row_count, weights) end

---@param data ea.Handle
---@return ea.Description
function core.describe(data) end

---@param data ea.Handle
---@return number[]? weights by row, if it has any
function core.row_weights(data) end

---@param data ea.Handle
---@param column integer
---@return (number|string|false)[] cells false where missing
function core.column_cells(data, column) end

---Raises an error unless the rules fit the data set's attributes.
---@param data ea.Handle
---@param rules ea.RuleList
function core.check_rules(data, rules) end

---@param data ea.Handle
---@param rules ea.RuleList
---@param threads integer
---@return integer[][] decided for each rule and then the default, the rows of each class
function core.apply_rules(data, rules, threads) end

-- Parts: src/bind/part.c. A part is a string with a byte for each row, or false or nil for all.

---@param data ea.Handle
---@param part string?
---@param count integer
---@param seed integer
---@param keys? string of groups that stay together
---@return table[] folds each with a `train` and a `test`, which have `bytes` and `rows`
function core.deal_folds(data, part, count, seed, keys) end

---@param data ea.Handle
---@param part string?
---@param count integer
---@param keys string of times
---@return table[] folds as above, each of which tests on the period after its `train`; latest first
function core.forward_folds(data, part, count, keys) end

---@param data ea.Handle
---@param attribute integer
---@param ordered boolean
---@return string? keys four bytes for each row, of all ranks
---@return integer? row the first whose cell is missing, if there are no keys
function core.split_keys(data, attribute, ordered) end

---@param data ea.Handle
---@param part string?
---@param keys string
---@return integer # how many different ones the part has
function core.count_keys(data, part, keys) end

---@param data ea.Handle
---@param part string?
---@param keys string
---@return string # those of the part's rows
function core.select_keys(data, part, keys) end

---@param data ea.Handle
---@param part string?
---@param threads integer
---@return ea.Handle data
function core.select_rows(data, part, threads) end

-- Rows on a device: src/bind/rows.c

---@param device ea.Handle
---@param data ea.Handle
---@param settings table the options of `ea.upload` with defaults, and `class_weights` as a list
---@return ea.Handle rows
---@return number effective_rows
function core.upload(device, data, settings) end

---@param rows ea.Handle
---@param parts (string|false)[] one for each list
function core.reset_rows(rows, parts) end

---@param rows ea.Handle
---@param list integer
---@return number[] by_class the rows that are left
function core.remaining_rows(rows, list) end

---Drops the list's longest tail, and focuses on a rule of this class in front of the next.
---@param rows ea.Handle
---@param list integer
---@param class integer
function core.focus(rows, list, class) end

---@param rows ea.Handle
---@param rules ea.Rule[]
---@param stratum integer? nil for all rows that are left
---@param repeats integer how many times to count, for benchmarks
---@return ea.Counts[]
function core.evaluate_rules(rows, rules, stratum, repeats) end

---@param rows ea.Handle
---@param rules ea.Rule[]
---@param owners integer[] the list of each
---@param covering
---| "count" leave the rows as they are
---| "remove" take the matches from the list
---| "tail" put the rule in front of the list's longest tail
---@param counts boolean whether to give any
---@return number[] counts by rule and then by class: the rows left that it matches
function core.cover(rows, rules, owners, covering, counts) end

---@param rows ea.Handle
---@param slopes table<integer, ea.Slopes> by list
---@param seed integer
function core.set_gradients(rows, slopes, seed) end

---@param rows ea.Handle
---@param rules ea.Conditions[] just one
---@param list integer
---@return integer[] # the numbers of the list's rows that it matches
function core.matching_rows(rows, rules, list) end

-- Populations of rules: src/bind/rule_population.c

---@param rows ea.Handle
---@param settings table the options of `ea.rule_population`, with `default_class` as a number
---@return ea.Handle population which has no rules until `start_rules`
function core.rule_population(rows, settings) end

---@param population ea.Handle
---@param goals? ea.Goal[] with defaults filled in
---@param given? ea.Rule[] the rules of those goals that have one
function core.start_rules(population, goals, given) end

---@param population ea.Handle
---@param settings table the options of `Population:breed`, with defaults filled in
function core.breed_rules(population, settings) end

---@param population ea.Handle
---@param stratum integer? nil for all rows that are left
---@param occasion
---| "collect" only count, for `slot_scores`
---| "find_best" find each run's fittest rule, and leave the runs as they are
---| "evaluation" advance the runs
---@param fitness? number[]|true for each slot, in place of the built-in one; true if it is there
function core.evaluate_population(population, stratum, occasion, fitness) end

---@param population ea.Handle
---@return (ea.Score|false)[] scores for each slot of each run, false where it is empty
function core.slot_scores(population) end

---@param population ea.Handle
---@return boolean
function core.runs_finished(population) end

---A run's fittest rule at the last "find_best", its error, and the weight of its length.
---@param population ea.Handle
---@param run integer
---@return {slot: integer, error: number, weight: number}
function core.best_of_run(population, run) end

---@param population ea.Handle
---@return table<integer, ea.Rule> by list
---@return table<integer, table> scores with the `error` and `weight` that `best_of_run` gives
function core.best_rules(population) end

---@param population ea.Handle with `gain`
---@param count integer
---@return ea.Candidate[][] # by list
function core.fittest_rules(population, count) end

---The rules that survived a run's last evaluation.
---@param population ea.Handle
---@param run integer
---@return {slot: integer, fitness: number}[]
function core.survivors(population, run) end

---@param population ea.Handle
---@param slot integer one that holds a rule, or nothing is returned
---@return ea.Rule?
---@return table? score
function core.read_rule(population, slot) end

-- Models: src/bind/model.c, table.c, json.c and system.c

---Both results go by rule, list after list with each one's default last, and then by class. A class
---with no such rows is absent.
---@param data ea.Handle
---@param lists ea.RuleList[]
---@param threads integer
---@param part? string a byte for each row, not 0 if it counts
---@return table<string, integer>[] rows that each rule decides
---@return table<string, number>[] weights of those rows, summed
function core.tally(data, lists, threads, part) end

---@param data ea.Handle
---@param lists ea.RuleList[] a sum's terms are one list
---@param plan ea.Plan
---@return table<string, userdata> blocks the arrays of `ea.Outputs`
---@return integer rows
function core.apply_model(data, lists, plan) end

---@param data ea.Handle
---@param rules ea.Rule[]
---@param threads integer
---@return integer[] rules the first that matches each row, or one more than there are
function core.decide(data, rules, threads) end

---@param text string
---@return any value nil if it is not JSON
---@return integer? line
---@return string? cause
function core.read_json(text) end

---Writes a file whole, or leaves it as it was.
---@param path string
---@param content? string with none, it only checks that it could
function core.replace_file(path, content) end

---@param first string
---@param second string
---@return boolean
function core.same_file(first, second) end

---@param path string
---@return boolean # false for a folder, a pipe, a device or nothing
function core.is_plain_file(path) end

return core
