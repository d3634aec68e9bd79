-- Take a batch of messages out of the pending list, and write a verdict or a dead letter for each
-- one that was still in it.
--
-- KEYS     messages, verdicts, dead letters
-- ARGV[1]  JSON: group, model (the revision), prefix (of entry ids), fresh (read with '>'),
--          labels, reasons; entries, probabilities and guesses (places in labels);
--          unsure (places in entries) with why (places in reasons); dead (places in entries);
--          ruled (places in entries) with rulings (the labels that rules set).
--          With `named`, the entries' ids come next in ARGV. With `widths`, each then has that many
--          further arguments: its further fields, or its whole dead letter.
--          With `sizes`, those arguments were too many for one command, and ARGV[2] joins them.
-- Returns  the places, from 1, of the entries that were no longer pending
local messages, verdicts, dead = KEYS[1], KEYS[2], KEYS[3]
local batch = cjson.decode(ARGV[1])
local group, entries, guesses, widths = batch.group, batch.entries, batch.guesses, batch.widths
local call, ARGV = redis.call, ARGV
if batch.sizes then
  local joined, from = ARGV[2], 1
  ARGV = {''}
  for i, size in ipairs(batch.sizes) do
    ARGV[i + 1], from = string.sub(joined, from, from + size - 1), from + size
  end
end

local refused = refusal('stream', 'XADD', verdicts, '*', 'f', 'v')
  or (widths and batch.dead[1] and refusal('stream', 'XADD', dead, '*', 'f', 'v'))
if refused then return refused end

-- Entries are always claimed oldest first. So while the first entry of a fresh batch has been
-- delivered only once, nobody else has any of the batch, and one XACK serves for all of it.
local first = call('XPENDING', messages, group, entries[1], entries[1], 1)[1]
local gone, skipped = {}, {}
if batch.fresh and first and first[4] == 1 then
  call('XACK', messages, group, unpack(entries))
else
  for i, entry in ipairs(entries) do
    if call('XACK', messages, group, entry) == 0 then
      gone[i] = true
      skipped[#skipped + 1] = i
    end
  end
end

local model, prefix, named = batch.model, batch.prefix, batch.named
local labels, probabilities, reasons, is_dead = batch.labels, batch.probabilities, {}, {}
for n, i in ipairs(batch.unsure) do reasons[i] = batch.reasons[batch.why[n]] end
local rulings = {}
for n, i in ipairs(batch.ruled or {}) do rulings[i] = batch.rulings[n] end
for _, i in ipairs(batch.dead or {}) do is_dead[i] = true end
local last = named and 1 + #entries or 1
for i = 1, #entries do
  local entry = entries[i]
  if prefix ~= '' then entry = prefix .. entry end
  local id = named and ARGV[i + 1] or entry
  local from = last + 1
  if widths then last = last + widths[i] end

  local guess, probability, reason = labels[guesses[i]], probabilities[i], reasons[i]
  if reason == 'untrained' then guess, probability = '', '' end
  local label = rulings[i] or not reason and guess
  if gone[i] then
    -- Whoever acknowledged it has written its result.
  elseif is_dead[i] then
    call('XADD', dead, '*', unpack(ARGV, from, last))
  elseif label then
    call('XADD', verdicts, '*', 'id', id, 'entry', entry, 'label', label, 'guess', guess,
      'probability', probability, 'model', model, unpack(ARGV, from, last))
  else
    call('XADD', verdicts, '*', 'id', id, 'entry', entry, 'label', 'unsure', 'guess', guess,
      'probability', probability, 'model', model, 'reason', reason,
      unpack(ARGV, from, last))
  end
end
return skipped
