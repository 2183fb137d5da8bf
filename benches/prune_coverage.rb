# frozen_string_literal: true

# For prune-check: appends each covered line and branch arm under app/ and lib/ to the file that COVERED names.

require "coverage"

root = "#{Dir.pwd}/"
Coverage.start(lines: true, branches: true)
at_exit do
  units = Coverage.peek_result.flat_map do |path, counters|
    next [] unless path.start_with?("#{root}app/", "#{root}lib/")

    lines = counters[:lines].each_with_index.filter_map { |count, index| "line #{index + 1}" if count&.positive? }
    arms = counters[:branches].values.flat_map(&:to_a).filter_map { |arm, count| "arm #{arm}" if count.positive? }
    (lines + arms).map { |unit| "#{path.delete_prefix(root)} #{unit}\n" }
  end
  File.write(ENV.fetch("COVERED"), units.join, mode: "a")
end
