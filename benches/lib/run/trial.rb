# frozen_string_literal: true

require_relative "checkout"

module Benches
  # What `impact run` made of one fault. Each pair has the CPU seconds of the runner, then those of `impact run`.
  RunResult = Struct.new(:report, :missed, :undone, :pairs) do
    def right? = report["exit"] == 1 && missed.empty? && undone["exit"].zero?

    def ratios = pairs.map { |plain, own| own / plain }

    def verdicts = report["results"].map { |result| result["verdict"] }.tally.map { |name, count| "#{count} #{name}" }

    def to_s
      times = pairs.map { |plain, own| format("%<own>.1f s against %<plain>.1f s", own:, plain:) }
      ["exit #{report["exit"]}: #{verdicts.join(", ")}; #{missed.size} listed failures missed #{missed.first}",
       "undone: exit #{undone["exit"]}", "first failure after #{report["first_failure_seconds"]&.round(1)} s",
       "CPU: #{times.join(", ")}"].map { |line| "  #{line.strip}" }.join("\n")
    end
  end

  # Runs faults in two copies of a project, so that `impact run` and the runner can go at the same moment.
  class RunTrial
    def initialize(impact, project, scratch)
      @impact = impact
      @copies = %w[a b].map { |name| Checkout.new(project, File.join(scratch, name)) }
    end

    def run(edit, fails, count)
      own, other = @copies.each(&:forget)
      report, pairs = edit.applied(own.folder) do
        found = own.report(@impact)
        [found, edit.applied(other.folder) { Array.new(count) { |turn| race(found, @copies.rotate(turn)) } }]
      end
      RunResult.new(report, missed(report, fails), own.report(@impact), pairs)
    end

    private

    def missed(report, fails)
      failing = report["results"].select { |result| result["verdict"] == "newly_failing" }
      fails.flat_map { |test, names| [test].product(names) } - failing.map { |result| result.values_at("test", "name") }
    end

    # Without retries, both run each case once.
    def race(report, copies)
      commands = [direct(report), [@impact, "run", "--rerun", "--retries", "0"]]
      processes = commands.zip(copies).map { |command, copy| copy.start({}, command) }
      processes.zip(copies).map { |process, copy| cpu_seconds(process.wait, copy) }
    ensure
      processes&.each(&:stop)
    end

    def cpu_seconds(usage, copy)
      usage.status == 1 ? usage.cpu_seconds : raise(Error, "no test failed:\n#{copy.log_tail}")
    end

    # The runner's own way to name the same cases.
    def direct(report)
      ran = report["results"].reject { |result| result["verdict"] == "not_run" }
      by_file = ran.group_by { |result| result["test"] }
      return ["bin/rails", "test", *by_file.keys, "-n", pattern(ran)] unless by_file.keys.first.end_with?("_spec.rb")

      ["rspec", *by_file.map { |test, results| "#{test}[#{results.map { |result| result["locator"] }.join(",")}]" }]
    end

    def pattern(results) = "/^(?:#{results.map { |result| Regexp.escape(result["name"]) }.join("|")})$/"
  end
end
