# frozen_string_literal: true

module ImpactRunner
  # Filters, orders and reports RSpec's examples. It narrows what the user's own filters leave, so unlike
  # an id on the command line it overrides no tag and hides no file.
  module RSpec
    # Loads only the planned files.
    module Configuration
      def files_to_run = RSpec.files(super)

      def load_spec_files
        RSpec.start(self)
        super.tap { RSpec.place(self) }
      end
    end

    # Hears of results, and of errors outside any example.
    module Reporter
      def report(...)
        RSpec.run { super }
      end

      def example_finished(example)
        super
      ensure
        RSpec.report(example)
      end

      def notify_non_example_exception(error, context)
        RSpec.error(context, error)
        super
      end
    end

    # A group that is left no example runs none of its hooks.
    module Filter
      def prune(examples) = RSpec.wanted(super)
    end

    # Puts the likeliest file first.
    module World
      def ordered_example_groups = RSpec.ranked(super)
    end

    # Within a file, only an order that was random anyway is changed.
    module RandomOrder
      def order(items) = RSpec.ranked(super)
    end

    # rspec-retry runs an example again and forgets its failure, which only these two see.
    module Attempts
      def set_exception(error) # rubocop:disable Naming/AccessorMethodName
        RSpec.attempt_failed(self, error)
        super
      end

      private

      def run_before_example
        RSpec.attempt_began(self)
        super
      end
    end

    HOOKS = {
      "RSpec::Core::Configuration" => [:load_spec_files, ->(configuration) { configuration.prepend(Configuration) }],
      "RSpec::Core::Reporter" => [:example_finished, ->(reporter) { reporter.prepend(Reporter) }]
    }.freeze

    @items, @ranks, @failing, @forgotten = Array.new(4) { {}.compare_by_identity }
    @depth = 0

    class << self
      def start(configuration)
        return unless session

        @session = ImpactRunner.claim || @session
        @configuration = configuration
        core = ::RSpec::Core
        { core::FilterManager => Filter, core::World => World, core::Example => Attempts,
          core::Ordering::Random => RandomOrder }.each { |owner, hook| owner.prepend(hook) }
      end

      def files(given)
        plan = session&.plan or return given

        kept = given.select { |path| plan.wants_file?(path) }
        (plan.adds_files? ? kept + plan.files_to_load("rspec") : kept).uniq { |path| plan.relative(path) || path }
      end

      def place(configuration)
        world = ::RSpec.world
        # After an error in loading, examples are missing that do exist.
        return if !configuration.equal?(@configuration) || world.wants_to_quit

        items = world.all_examples.reject { |it| @items.key?(it) }.map { |example| @items[example] = item_of(example) }
        @session.place(items, configuration.files_to_run.filter_map { |path| @session.plan.relative(path) })
        world.filtered_examples.clear
      end

      def run
        @depth += 1
        yield.tap { @session.ended if @session && @depth == 1 && !::RSpec.world.wants_to_quit }
      ensure
        @depth -= 1
      end

      def wanted(examples) = examples.select { |example| !@items.key?(example) || @items[example].rank }

      def ranked(things) = things.sort_by.with_index { |thing, at| [rank_of(thing), at] }

      def attempt_failed(example, error)
        @failing[example] ||= error if @items.key?(example)
      end

      def attempt_began(example)
        error = @failing.delete(example)
        (@forgotten[example] ||= []) << error if error && example.exception.nil?
      end

      def report(example)
        item = @items[example] or return
        result = example.execution_result
        item.name = example.full_description
        @failing.delete(example)
        @forgotten.delete(example)&.each { |error| @session.result(item, :failed, 0, failure(error)) }
        failed = result.status == :failed
        @session.result(item, result.status, result.run_time, (failure(result.exception) if failed))
        @session.failed(item) if failed
        ::RSpec.world.wants_to_quit = true if @session.stopped?
      end

      def error(context, error)
        (::RSpec.configuration.equal?(@configuration) ? @session : session)&.error(context, error)
      end

      private

      # A process may run RSpec several times, but a run that an example starts is none of impact's.
      def session = (ImpactRunner.session || @session if @depth.zero?)

      def rank_of(thing)
        return @items[thing]&.rank || Float::INFINITY unless thing.respond_to?(:children)

        @ranks[thing] ||= (thing.examples + thing.children).map { |inner| rank_of(inner) }.min || Float::INFINITY
      end

      def item_of(example)
        metadata = example.metadata
        name = metadata[:full_description].to_s.b unless metadata[:description].to_s.empty?
        path = @session.plan.relative(metadata[:rerun_file_path])
        Item.new(path || "", line_of(metadata), name, metadata[:scoped_id])
      end

      # As the recorder has it: a shared example is placed at the nearest group that is in the spec file.
      def line_of(metadata)
        file = metadata[:rerun_file_path]
        place = metadata[:file_path] == file ? metadata : metadata[:example_group]
        place = place[:parent_example_group] until place.nil? || place[:file_path] == file
        place ? place[:line_number] : 0
      end

      def failure(error)
        parts = error.respond_to?(:all_exceptions) ? error.all_exceptions : []
        message = @session.message_of(error)
        detail = parts.map { |part| @session.message_of(part) }.reject { |text| message.include?(text.strip) }
        @session.failure("#{error.class}: ".b + message, (parts.first || error).backtrace, detail.join("\n"))
      end
    end
  end
end
