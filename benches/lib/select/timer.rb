# frozen_string_literal: true

require "rbconfig"
require_relative "../statistics"

module Benches
  # Times `impact select` and two yardsticks in turns, so that all three meet the same noise.
  class SelectTimer
    YARDSTICKS = { "ruby -e 1" => [RbConfig.ruby, "-e", "1"],
                   "git status" => %w[git --no-optional-locks status --porcelain] }.freeze

    def initialize(project, selector)
      @project = project
      @selector = selector
      @times = Hash.new { |times, name| times[name] = [] }
      @nonce = Process.pid * 10_000
    end

    # The median milliseconds of `impact select` for one edit.
    def measure(edit, runs)
      commands = { "impact select" => @selector.command(edit), **YARDSTICKS }
      runs.times do
        edit.applied(@project, @nonce += 1) do
          commands.each { |name, command| @times[name] << milliseconds(command) }
        end
      end
      Statistics.median(@times["impact select"].last(runs))
    end

    # One line a command, over every single run so far.
    def summary
      own = Statistics.median(@times["impact select"])
      @times.map do |name, times|
        median = Statistics.median(times)
        line = format("%<name>-14s median %<median>6.1f ms   p95 %<p95>6.1f ms   max %<max>6.1f ms",
                      name:, median:, p95: Statistics.percentile(times, 95), max: times.max)
        YARDSTICKS.key?(name) ? line + format("   select takes %.2fx", own / median) : line
      end
    end

    private

    def milliseconds(command)
      start = Process.clock_gettime(Process::CLOCK_MONOTONIC, :float_millisecond)
      done = system(*command, chdir: @project, in: File::NULL, %i[out err] => File::NULL)
      raise Error, "`#{command.join(" ")}` failed in #{@project}" unless done

      Process.clock_gettime(Process::CLOCK_MONOTONIC, :float_millisecond) - start
    end
  end
end
