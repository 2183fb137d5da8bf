# frozen_string_literal: true

require "coverage"

module ImpactBranches
  # Measures one test at a time with Ruby's Coverage, and appends the result to the plan's folder.
  class Meter
    # Coverage is already running, and a second start, such as SimpleCov's, would raise or change what is measured.
    module Started
      def start(*) = nil
      def setup(*) = nil
    end

    # Coverage passes over code that is compiled ahead, and reading the counters of every gem after
    # each test would take longer than the tests.
    module OnlyPlannedFiles
      def load_iseq(path)
        compile_file(path) unless ImpactBranches.meter.file_number(path)
      rescue SyntaxError, StandardError
        nil
      end
    end

    def initialize(folder, root)
      @root = "#{root}/".b
      @tests, @files = %w[tests files].map { |name| File.binread("#{folder}/#{name}").split("\0").each_with_index.to_h }
      @results = File.new("#{folder}/results", "ab").tap { |file| file.sync = true }
      # Tests may stub these.
      @realpath = File.method(:realpath)
      @counters = Coverage.method(:result)
      @relative = {}
      start_coverage
    end

    def planned?(key) = @tests.key?(key.b.delete("\0"))

    def file_number(path) = @files[relative(path)]

    def relative(path)
      @relative[path] ||= @realpath.call(path).b.delete_prefix(@root)
    rescue SystemCallError
      @relative[path] = path
    end

    def begin_test
      # A Ruby that the test starts has to run as usual.
      ENV.delete("IMPACT_BRANCHES")
      take_counters
    end

    def end_test(key, name, passed)
      files = take_counters.filter_map { |path, counters| [file_number(path), counters] if ran?(path, counters) }
      arms = files.flat_map { |number, counters| taken(counters).map { |arm| "#{number}:#{arm}" } }
      fields = [key, name, passed ? "passed" : "failed", files.map(&:first).join(" "), arms.join(" ")]
      @results.write(fields.map { |field| "#{field.b.delete("\0")}\0" }.join)
    end

    private

    def start_coverage
      # Templates are evaluated, which Coverage can follow since Ruby 3.2.
      Coverage.start(lines: true, branches: true, eval: @files.each_key.any? { |path| !path.end_with?(".rb") })
      Coverage.singleton_class.prepend(Started)
      RubyVM::InstructionSequence.singleton_class.prepend(OnlyPlannedFiles)
    end

    def take_counters = @counters.call(stop: false, clear: true)

    # An endless method has branches and no line.
    def ran?(path, counters)
      file_number(path) && (counters[:lines].compact.sum.positive? || taken(counters).any?)
    end

    def taken(counters)
      arms = []
      counters[:branches].each_value { |counts| counts.each { |arm, count| arms << arm[1] if count.positive? } }
      arms
    end
  end
end
