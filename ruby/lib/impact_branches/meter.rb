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
      @tests, @hooked, @files = %w[tests hooked files].map { |name| read_list("#{folder}/#{name}") }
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

    def begin_test(key)
      # A Ruby that the test starts has to run as usual.
      ENV.delete("IMPACT_BRANCHES")
      # Reading the counters is most of the cost, so they are cleared only where code may have run between tests.
      take_counters if @clean_in != Process.pid || @hooked.key?(key.b)
    end

    def end_test(key, name, passed)
      arms = take_counters.filter_map { |path, counters| arms_of(file_number(path), counters) }.to_h
      fields = [key, name, passed ? "passed" : "failed", arms.keys.join(" "), arms.values.join(" ")]
      @results.write(fields.map { |field| "#{field.b.delete("\0")}\0" }.join)
      @clean_in = @hooked.key?(key.b) ? nil : Process.pid
    end

    private

    def read_list(path) = File.binread(path).split("\0").each_with_index.to_h.except("")

    def start_coverage
      # Templates are evaluated, which Coverage can follow since Ruby 3.2.
      Coverage.start(lines: true, branches: true, eval: @files.each_key.any? { |path| !path.end_with?(".rb") })
      Coverage.singleton_class.prepend(Started)
      RubyVM::InstructionSequence.singleton_class.prepend(OnlyPlannedFiles)
    end

    def take_counters = @counters.call(stop: false, clear: true)

    # Nil unless the file ran. An endless method has branches and no line.
    def arms_of(number, counters)
      return unless number

      arms = []
      counters[:branches].each_value do |counts|
        counts.each { |arm, count| arms << "#{number}:#{arm[1]}" if count.positive? }
      end
      [number, arms] if arms.any? || counters[:lines].compact.sum.positive?
    end
  end
end
