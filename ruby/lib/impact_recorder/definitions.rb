# frozen_string_literal: true

module ImpactRecorder
  # Hears of each class body, to know the project's classes.
  module Definitions
    # Unbound, since classes override these and tests stub them.
    ANCESTORS = Module.instance_method(:ancestors)
    LOCATION = Module.instance_method(:const_source_location)

    # Where the classes are defined that exist before the recorder listens.
    BUILT_IN = %r{\A(<|ruby\z)|\.(so|bundle)\z|rubygems(\.rb|/[^c])}

    @opened = {}
    @project = {}

    class << self
      # The names of the modules that the project opened, each with whether someone else defined it.
      attr_reader :project

      def install = TracePoint.new(:class) { |event| Guard.run { opened(event.self, event.path) } }.enable

      def ancestors_of(mod) = ANCESTORS.bind_call(mod)

      def class?(mod) = Class === mod # rubocop:disable Style/CaseEquality

      private

      def opened(mod, path)
        return unless (name = Libraries.name_of(mod))

        adopt(mod, name) if Native.project_path(path)
        @opened[name] = true
      end

      def adopt(mod, name)
        foreign = @project.fetch(name) { @project[name] = @opened.key?(name) || built_in?(name) }
        Native.count_instances(mod) if !foreign && class?(mod) && !test_class?(mod)
      end

      def built_in?(name)
        file, = location = LOCATION.bind_call(Object, name)
        location == [] || BUILT_IN.match?(file.to_s.b)
      rescue NameError
        false
      end

      # The runner makes a test's instance before the test begins.
      def test_class?(mod)
        ancestors_of(mod).any? { |ancestor| Frameworks::TEST_CLASSES.include?(Libraries.name_of(ancestor)) }
      end
    end
  end
end
