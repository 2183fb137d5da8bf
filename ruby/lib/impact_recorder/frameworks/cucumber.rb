# frozen_string_literal: true

module ImpactRecorder
  module Frameworks
    # Cucumber 2 to 11. Their events and formatters differ, so it uses the filters and the runner, which they share.
    module Cucumber
      # A scenario's world has no class of the project's.
      TEST_CLASS = nil

      # One scenario, or one row of an outline.
      class Case
        # The line of the feature is the first that is none of these.
        PREAMBLE = /\A\s*([#@]|\z)/

        attr_accessor :choice

        def initialize(scenario, run)
          @scenario = scenario
          @run = run
          @results = []
        end

        def framework = "cucumber"
        def locator = lines.max.to_s
        def id(project) = "#{project.relative(file).to_s.b}[#{locator}]"
        def place(_project) = [file, lines.max]
        def ran? = !@run.configuration.dry_run?
        def attempted(result) = @results << result
        def retried = @results.slice!(...-1).map { |earlier| failure_of(earlier) }
        def failure = (failure_of(result) if status == :failed)

        # Each version words a row's name in its own way, so it is taken from the source, as the selector takes it.
        def name
          source = @run.source_of(@scenario.location.file)
          scenario, row = lines.map { |line| source[line - 1] }
          feature = source.find { |line| !PREAMBLE.match?(line) }
          "#{title(feature)}: #{[title(scenario), *(without_padding(row) if row)].join(" ")}"
        end
        alias name_in_source name

        def status
          case (kind = result.to_sym)
          when :passed, :skipped then kind
          when :undefined, :pending, :unknown then @run.strict?(kind) ? :failed : :skipped
          else :failed
          end
        end

        def seconds
          # An unknown duration does not yield.
          result.duration.tap { |duration| return duration.nanoseconds / 1e9 } if result.respond_to?(:duration)
          nil
        end

        private

        def result = @results.last

        def failure_of(result)
          return Failure.new("the scenario has no steps", [], "") if result.to_sym == :unknown

          error = result.exception
          Failure.new("#{error.class}: ".b + Frameworks.message_of(error), error.backtrace, "")
        end

        def file = File.expand_path(@scenario.location.file.b, @run.folder)

        def title(heading) = heading.split(":", 2).last.strip

        def without_padding(row) = row.split("|", -1).map(&:strip).join(" | ").strip

        # The scenario's line, and then the row's. Before Cucumber 4 a case has its syntax tree, from the feature down.
        def lines
          @lines ||= begin
            nodes = @scenario.respond_to?(:source) ? @scenario.source.values_at(1, -1) : [@scenario]
            nodes.flat_map { |node| node.location.lines.to_s.scan(/\d+/).map(&:to_i) }.uniq.sort
          end
        end
      end

      # A filter that has all the scenarios before it passes on those that its block gives.
      class Gate
        def initialize(&block)
          @block = block
          @scenarios = []
        end

        def with_receiver(receiver) = tap { @receiver = receiver }

        def test_case(scenario) = tap { @scenarios << scenario }

        def done
          @block.call(@scenarios).each { |scenario| scenario.describe_to(@receiver) }
          tap { @receiver.done }
        end
      end

      # One run of Cucumber. It keeps to the scenarios that the driver chooses, among those that the user's filters
      # leave. The likeliest file comes first, and within a file they keep their order.
      class Run
        attr_reader :configuration, :folder
        attr_writer :documents

        # A run that a scenario starts is none of the driver's.
        def initialize(configuration, is_nested:)
          @configuration = configuration
          @folder = Dir.pwd.b
          @driver = (Frameworks.driver if !is_nested && Frameworks.driver&.drives?("cucumber"))
          @cases = {}
        end

        def perform
          @driver&.start("cucumber")
          yield.tap { @driver&.ended if (@has_finished = !::Cucumber.wants_to_quit) }
        rescue ScriptError, StandardError => e
          # Cucumber prints it and exits. Before version 11 that is what an ambiguous step does too.
          @driver&.error("", e)
          raise
        ensure
          Frameworks.cut_short { "the run was interrupted" unless @has_finished }
        end

        def files(given) = @driver ? given & @driver.files("cucumber", given) : given

        def filters(own)
          matching = own.index { |filter| filter.is_a?(::Cucumber::Filters::ActivateSteps) }
          [Gate.new { |all| meet(all) }, *own[...matching], Gate.new { |left| narrow(left) }, *own[matching..]]
        end

        # `--retry` runs a scenario again from within the news of its failure.
        def within(scenario)
          return yield @running if @running
          return if @driver&.stopped?

          ended = Frameworks.case_began(@running = case_of(scenario))
          yield @running
          @running = nil
          ended.call
        end

        def source_of(path) = (@sources ||= @documents.to_h { |it| [it.uri, it.body.b.split("\n")] }).fetch(path)

        def strict?(kind)
          return configuration.strict? if configuration.respond_to?(:strict?)

          !configuration.respond_to?(:strict) || configuration.strict.strict?(kind == :unknown ? :undefined : kind)
        end

        private

        # Filters make copies of a scenario, which share its location.
        def case_of(scenario) = @cases[scenario.location.to_s] ||= Case.new(scenario, self)

        def meet(all)
          @driver&.choose("cucumber", all.map { |scenario| case_of(scenario) }, @documents.map(&:uri))
          @all = all
        end

        def narrow(left)
          Frameworks.filtered { |project| offered(left)&.map { |scenario| case_of(scenario).id(project) } }
          return left unless @driver

          @driver.filtered if configuration.dry_run? || offered(left)
          in_order(left.select { |scenario| rank_of(scenario) })
        end

        def in_order(chosen)
          by_file = chosen.group_by { |scenario| scenario.location.file }
          Frameworks.by_rank(by_file.values) { |own| own.map { |scenario| rank_of(scenario) }.min }.flatten
        end

        def rank_of(scenario) = case_of(scenario).choice&.rank

        # What a filter had to choose from, or nil. Tags that only leave out, as `not @wip`, are the suite's own.
        def offered(left)
          return if @all.size == left.size

          tags = configuration.tag_expressions
          untagged = @all.first.dup.tap { |it| it.define_singleton_method(:tags) { [] } }
          return @all unless untagged.match_tags?(tags)

          @all.select { |scenario| scenario.match_tags?(tags) }.then { |usual| usual if usual.size > left.size }
        end
      end

      # Gives the run its files and its filters.
      module Runtime
        def run!
          Cucumber.runs.push(Run.new(configuration, is_nested: Cucumber.runs.any?)).last.perform { super }
        ensure
          Cucumber.runs.pop
        end

        private

        def feature_files = Cucumber.runs.last&.files(super) || super

        def features = super.tap { |documents| Cucumber.runs.last&.documents = documents }

        def filters = Cucumber.runs.last&.filters(super) || super
      end

      # Wraps a scenario's hooks and steps.
      module Runner
        def test_case(scenario)
          run = Cucumber.runs.last or return super

          run.within(scenario) do |test|
            super(scenario) { |runner| yield(runner).tap { test.attempted(running_test_case.result) } }
          end
          self
        end
      end

      @runs = []

      class << self
        attr_reader :runs

        def install
          Libraries.on("Cucumber::Runtime", :run!) { |it| it.prepend(Runtime) }
          Libraries.on("Cucumber::Core::Test::Runner", :test_case) { |it| it.prepend(Runner) }
        end

        # The same hooks serve.
        def install_choosing = nil

        # Its run is over before the exit handlers begin.
        def after_run = nil
      end
    end
  end
end
