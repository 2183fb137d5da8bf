# frozen_string_literal: true

require_relative "libraries"
require_relative "frameworks/aliases"
require_relative "frameworks/cucumber"
require_relative "frameworks/minitest"
require_relative "frameworks/queues"
require_relative "frameworks/rspec"
require_relative "frameworks/test_unit"

module ImpactRecorder
  # All that knows a test framework is its adapter. The adapters tell two parties what happens, in the words of
  # sig/impact_recorder/frameworks.rbs:
  #
  #   the observer   only listens          `impact record`, and `impact run` as it learns
  #   the driver     chooses the cases     `impact run`, `impact prune`
  module Frameworks
    ADAPTERS = [Minitest, RSpec, TestUnit, Cucumber].freeze
    TEST_CLASSES = ADAPTERS.map { |adapter| adapter::TEST_CLASS }.compact.freeze
    TEST_FILE = %r{(_test|_spec|(\A|/)test_(?!helper)[^/]*)\.rb\z}

    # Its message is the same for the recorder and the runner, which compare them.
    Failure = Struct.new(:message, :backtrace, :detail)

    class << self
      attr_reader :driver

      def observe(observer)
        @observer = observer
        install
      end

      def drive(driver)
        @driver = driver
        install
        [*ADAPTERS, Queues].each(&:install_choosing)
      end

      # Gives what is to be called when the case is over. The driver's work is no part of what is observed.
      def case_began(test)
        driven = driver&.case_began(test)
        observed = tell { |observer| observer.case_began(test) }
        lambda do
          Guard.run(&observed) if observed
          driven&.call
        end
      end

      # As `case_began`. The block gives the group's label.
      def group_began
        observed = tell { |observer| observer.group_began(yield) }
        -> { Guard.run(&observed) if observed }
      end

      # The block gives the reason for which some cases will not run, or nil.
      def cut_short
        tell { |observer| yield&.then { |reason| observer.cut_short(reason) } }
      end

      # The block gives the cases that a filter had to choose from, or nil if there was none.
      def filtered
        tell { |observer| yield(observer)&.then { |cases| observer.filtered(cases) } }
      end

      def message_of(error)
        error.message.to_s.b
      rescue StandardError
        "an error without a readable message"
      end

      # A stable sort, lowest first.
      def by_rank(things) = things.sort_by.with_index { |thing, at| [yield(thing), at] }

      private

      def install
        @install ||= [*ADAPTERS, Queues].each(&:install)
      end

      def tell = @observer && Guard.run { yield @observer }
    end
  end
end
