# frozen_string_literal: true

module Benches
  # How a selection did against the test cases that really failed, given as file => case names.
  class Score
    def initialize(selection, failures)
      @selection = selection
      @failures = failures
      @picks = selection["tests"].to_h { |pick| [pick["test"], pick] }
    end

    # The failing cases that were not selected.
    def missed
      return [] if @selection["whole_suite"]

      @failures.flat_map do |file, names|
        pick = @picks[file]
        next names unless pick

        pick["whole_file"] ? [] : names - pick["cases"].map { |test_case| test_case["name"] }
      end
    end

    # The selected percentage of the suite's time.
    def percent
      return 100.0 if @selection["whole_suite"]

      100 * @picks.values.sum { |pick| pick["seconds"].to_f } / @selection["suite"]["seconds"]
    end
  end
end
