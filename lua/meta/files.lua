---@meta
-- The parts of the C module that read data files: src/bind/file.c and survey.c.

---@class ea.Core
local core = {}

---@param path string
---@param encoding string?
---@param threads integer
---@param together? boolean all ranks are opening it, to share its rows
---@return ea.Handle file
---@return {name: string, bytes: integer, arff: boolean, encoding: string?}
function core.open_file(path, encoding, threads, together) end

---From UTF-8, UTF-16 or Windows-1252 with any line ends, to UTF-8 in which each line ends in LF.
---@param bytes string
---@param path string for messages
---@return string
function core.decode_text(bytes, path) end

---Reads a file, unpacks it if it is gzipped, and decodes it as `decode_text` does.
---@param path string
---@return string
function core.read_text(path) end

---@param s string
---@param form "composed"|"decomposed"|"folded"
---@return string # the same if it is not UTF-8
function core.normalize(s, form) end

---@param s string
---@return boolean
function core.is_utf8(s) end

---@param file ea.Handle
---@param words {anywhere: string[], among_numbers: string[], given: boolean?}
function core.set_missing(file, words) end

---@class ea.FileColumn
---@field name string
---@field declared "undeclared"|"numeric"|"nominal"|"string"|"date"
---@field unnamed? boolean
---@field numbers? boolean in a frame: it is stored as numbers
---@field role? "input"|"output" in a KEEL file

---@class ea.FileHeader
---@field [integer] ea.FileColumn
---@field delimiter string a space stands for runs of blanks
---@field decimal string
---@field grouped boolean commas group digits
---@field point_unsure boolean points may do so
---@field headerless boolean
---@field header_unsure boolean
---@field skipped integer lines above the table

---@param file ea.Handle
---@param given table any of delimiter, decimal, likely_decimal, header and skip
---@return ea.FileHeader
function core.read_header(file, given) end

---@param file ea.Handle
---@param column integer
---@return string[]
function core.declared_values(file, column) end

---@class ea.ReadingPlan
---@field [integer] {name: string, source: integer, kind: string, splits: string?} the attributes
---@field target? {name: string, source: integer?}
---@field numeric_target? boolean
---@field glance? boolean only the first rows of a large file
---@field weights? integer
---@field threads? integer
---@field row_weights? boolean heed those of ARFF
---@field share? boolean only this rank's rows, unless they may have weights

---@param file ea.Handle
---@param plan ea.ReadingPlan
---@return ea.Handle data
function core.read_rows(file, plan) end

---@class ea.ColumnSurvey
---@field missing integer
---@field counts_rows boolean it starts at 0 or 1, and goes up by one
---@field date? boolean
---@field unread? integer cells of a date column that were no dates, and count as missing
---@field codes? "padded"|"long" it has numbers with leading zeros, or with too many digits
---@field distinct? integer of a nominal column
---@field values? string[] all of the target's, and a sample of an attribute's

---@class ea.Survey
---@field [integer] ea.ColumnSurvey the target last
---@field rows integer
---@field shared? boolean the table is this rank's share, but these figures are of all
---@field unlabelled integer rows that were skipped

---@param data ea.Handle
---@return ea.Survey
function core.survey(data) end

---@param data ea.Handle
---@param column integer
---@param value string|false of a nominal column, or false for a missing cell
---@return integer line of the file; 0 if no row has it
function core.first_line(data, column, value) end

---@param data ea.Handle that is not shared
---@param column integer
---@return integer[] lines the first that has each value
function core.first_lines(data, column) end

---Whether every cell is a whole number, and no two are the same.
---@param data ea.Handle
---@param column integer
---@return boolean
function core.all_different(data, column) end

---As in src/data/repeats.h.
---@class (private) ea.Repeats
---@field rows integer
---@field values integer
---@field largest integer
---@field whole boolean
---@field differences number
---@field expected number

---@param data ea.Handle
---@param column integer
---@return ea.Repeats
function core.column_repeats(data, column) end

---@param data ea.Handle
---@param dropped table<integer, boolean>
function core.drop_attributes(data, dropped) end

---@param data ea.Handle
---@param column integer
---@return string[]? # nil if it is not nominal
function core.column_values(data, column) end

---@param data ea.Handle
---@param column integer
---@param names string[] one for each of its values; equal ones merge
function core.rename_values(data, column, names) end

---@param written string
---@return number? seconds since 1970, if it is an ISO date or time
function core.parse_date(written) end

---The roundest inclusive bound that lets `inside` pass, and not `outside`.
---@param outside number
---@param inside number
---@param date? boolean
---@return number
function core.threshold(outside, inside, date) end
