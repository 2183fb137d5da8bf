# frozen_string_literal: true

module ImpactRecorder
  # Tells the extension where each framework's cases and groups begin and end.
  module Observer
    class << self
      def install = Frameworks.observe(self)

      def group_began(label)
        serial = Native.begin_group(label) or return
        -> { Native.end_group(serial) }
      end

      def case_began(test)
        return unless test.ran?

        serial = Native.begin_case or return
        lambda do
          # The case must end even if it cannot be described, or all later ones would be taken for part of it.
          Native.end_case(serial, Guard.run { fields_of(test) } || [test.framework, "", 0])
        end
      end

      def cut_short(reason) = Native.incomplete(reason)

      # The cases that a filter had to choose from. Runs that have all of them between them make a whole map.
      def filtered(cases)
        Native.incomplete("the run was filtered")
        Native.note(:offered, cases)
      end

      def relative(path) = Native.project_path(path)

      def home_of(_name) = nil

      private

      def fields_of(test)
        path, line = test.place(self)
        [test.framework, path, line || 0, test.name, test.locator, test.status, test.failure&.message]
      end
    end
  end
end
