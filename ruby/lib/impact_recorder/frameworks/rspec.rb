# frozen_string_literal: true

module ImpactRecorder
  module Frameworks
    # RSpec 3. It listens on the reporter, so it is in no example's backtrace, and it leaves the configuration alone.
    module RSpec
      # No project names the classes of its groups.
      TEST_CLASS = nil

      # One example.
      class Case
        attr_accessor :choice

        def initialize(example)
          @example = example
          @forgotten = []
        end

        def framework = "rspec"
        def locator = metadata[:scoped_id]
        def name = @example.full_description
        def id(project) = "#{project.relative(file).to_s.b}[#{locator}]"
        def ran? = !::RSpec.configuration.dry_run?
        def seconds = @example.execution_result.run_time
        def failure = (failure_of(@example.execution_result.exception || @example.exception) if status == :failed)
        def retried = @forgotten.slice!(0..).map { |error| failure_of(error) }

        # One that a queue takes back after its failure gets no result.
        def status = @example.execution_result.status || (:failed if @example.exception)

        # A one-liner has no name until it has run.
        def name_in_source = (metadata[:full_description].to_s.b unless metadata[:description].to_s.empty?)

        # A shared example is placed at the nearest group that is in the spec file.
        def place(_project)
          own = metadata[:rerun_file_path]
          place = metadata[:file_path] == own ? metadata : metadata[:example_group]
          place = place[:parent_example_group] until place.nil? || place[:file_path] == own
          [file, place ? place[:line_number] : 0]
        end

        def attempt_failed(error)
          @attempt_failed ||= error
        end

        def attempt_began
          @forgotten << @attempt_failed if @attempt_failed && @example.exception.nil?
          attempts_ended
        end

        def attempts_ended = @attempt_failed = nil

        private

        def metadata = @example.metadata

        # RSpec's paths are relative to where it started, and a test may have moved since.
        def file = metadata[:rerun_file_path].b.then { |path| path.start_with?("/") ? path : "#{RSpec.folder}/#{path}" }

        def failure_of(error)
          parts = error.respond_to?(:all_exceptions) ? error.all_exceptions : []
          message = Frameworks.message_of(error)
          detail = parts.map { |part| Frameworks.message_of(part) }.reject { |text| message.include?(text.strip) }
          Failure.new("#{error.class}: ".b + message, (parts.first || error).backtrace, detail.join("\n"))
        end
      end

      # Each run in a process has a reporter of its own.
      module Reporter
        def example_group_started(group)
          RSpec.endings[group] = Frameworks.group_began { group.id }
          super
        end

        def example_group_finished(group)
          super
        ensure
          RSpec.endings.delete(group)&.call
        end

        def example_started(example)
          RSpec.endings[example] = Frameworks.case_began(Choosing.cases[example] || Case.new(example))
          super
        end

        def example_finished(example)
          super
        ensure
          RSpec.endings.delete(example)&.call
          Choosing.finished(example)
        end

        def finish
          Frameworks.cut_short { RSpec.reason_for_stopping }
          Frameworks.filtered { |project| RSpec.offered(project) }
          super
        end
      end

      # Keeps to the examples that the driver chooses, in its order. It narrows what the user's own filters
      # leave, so unlike an id on the command line it overrides no tag and hides no file.
      module Choosing
        # Loads only the files that are wanted.
        module Configuration
          def files_to_run = Choosing.files(super)

          def load_spec_files
            Choosing.start(self)
            super.tap { Choosing.choose(self) }
          end
        end

        # Hears of the whole run, and of errors outside any example.
        module Reporter
          def report(...) = Choosing.run { super }

          def notify_non_example_exception(error, context)
            Choosing.error(context, error)
            super
          end
        end

        # A group that is left no example runs none of its hooks.
        module Filter
          def prune(examples) = Choosing.wanted(super)
        end

        # Puts the likeliest file first.
        module World
          def ordered_example_groups = Choosing.ranked(super)
        end

        # Within a file, only an order that was random anyway is changed.
        module RandomOrder
          def order(items) = Choosing.ranked(super)
        end

        # rspec-retry runs an example again and forgets its failure, which only these two see.
        module Attempts
          def set_exception(error) # rubocop:disable Naming/AccessorMethodName
            Choosing.cases[self]&.attempt_failed(error)
            super
          end

          private

          def run_before_example
            Choosing.cases[self]&.attempt_began
            super
          end
        end

        @cases, @ranks = Array.new(2) { {}.compare_by_identity }
        @depth = 0

        class << self
          attr_reader :cases

          def files(given) = driven? ? driver.files("rspec", given) : given

          def start(configuration) = (attach(configuration) if driven?)

          # Yields those of the paths that are to be loaded. A path may end with the ids of some examples.
          def batch(configuration, paths)
            return yield paths unless @depth == 1 && driver.drives?("rspec")

            attach(configuration)
            files = paths.to_h { |path| [path, path.sub(/\[[\d:,]+\]\z/, "")] }
            files.select! { |_, file| driver.files("rspec", [file]).any? }
            yield(files.keys).tap { choose(configuration, files.values) }
          end

          def choose(configuration, files = nil)
            world = ::RSpec.world
            # After an error in loading, examples are missing that do exist.
            return if !configuration.equal?(@configuration) || world.wants_to_quit

            fresh = world.all_examples.reject { |it| @cases.key?(it) }.map { |it| @cases[it] = Case.new(it) }
            driver.choose("rspec", fresh, files || configuration.files_to_run)
            world.filtered_examples.clear
          end

          def run
            @depth += 1
            yield.tap { ended if @configuration && @depth == 1 }
          ensure
            @depth -= 1
          end

          def wanted(examples) = examples.select { |example| !@cases.key?(example) || chosen_rank(example) }

          def ranked(things) = Frameworks.by_rank(things) { |thing| rank_of(thing) }

          def finished(example)
            test = @cases[example] or return

            test.attempts_ended
            ::RSpec.world.wants_to_quit = true if driver.stopped?
          end

          def error(context, error)
            driver.error(context, error) if ::RSpec.configuration.equal?(@configuration) || driven?
          end

          private

          def driver = Frameworks.driver

          def attach(configuration)
            driver.start("rspec")
            @configuration = configuration
            core = ::RSpec::Core
            { core::FilterManager => Filter, core::World => World, core::Example => Attempts,
              core::Ordering::Random => RandomOrder }.each { |owner, hook| owner.prepend(hook) }
          end

          # A process may run RSpec several times, but a run that an example starts is none of the driver's.
          def driven? = @depth.zero? && driver.drives?("rspec")

          def ended
            driver.filtered if @configuration.dry_run? || !@configuration.inclusion_filter.empty?
            driver.ended unless ::RSpec.world.wants_to_quit
          end

          def chosen_rank(example) = @cases[example]&.choice&.rank

          def rank_of(thing)
            return chosen_rank(thing) || Float::INFINITY unless thing.respond_to?(:children)

            @ranks[thing] ||= (thing.examples + thing.children).map { |inner| rank_of(inner) }.min || Float::INFINITY
          end
        end
      end

      @endings = {}.compare_by_identity

      class << self
        attr_reader :endings, :folder

        def install
          Libraries.on("RSpec::Core::Reporter", :example_finished) do |reporter|
            @folder = Dir.pwd.b
            reporter.prepend(Reporter)
          end
        end

        def install_choosing
          Libraries.on("RSpec::Core::Configuration", :load_spec_files) { |it| it.prepend(Choosing::Configuration) }
          Libraries.on("RSpec::Core::Reporter", :example_finished) { |it| it.prepend(Choosing::Reporter) }
        end

        # Its run is over before the exit handlers begin.
        def after_run = nil

        def reason_for_stopping
          world = ::RSpec.world
          return "a spec file or a suite hook raised an error" if world.non_example_failure

          "the run was interrupted" if world.wants_to_quit
        end

        def offered(project)
          configuration = ::RSpec.configuration
          return if configuration.inclusion_filter.empty? || configuration.dry_run?

          examples = ::RSpec.world.all_examples.reject { |it| configuration.exclusion_filter.include_example?(it) }
          examples.map { |example| Case.new(example).id(project) }
        end
      end
    end
  end
end
