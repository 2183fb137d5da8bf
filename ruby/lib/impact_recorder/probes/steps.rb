# frozen_string_literal: true

module ImpactRecorder
  module Probes
    # The text of each step of a Cucumber scenario, and the folders in which a definition for it may turn up.
    module Steps
      # Sees the steps that are undefined or skipped too.
      module Runner
        def test_step(step)
          Guard.run { Steps.note(step.respond_to?(:text) ? step.text : step.name) }
          super
        end
      end

      # A step definition may call `step`.
      module SupportCode
        def invoke_dynamic_step(text, ...)
          Guard.run { Steps.note(text) }
          super
        end
      end

      # Knows what `--require` names.
      module Configuration
        def all_files_to_load
          Guard.run { Steps.folders = require_dirs.map { |folder| File.expand_path(folder) } }
          super
        end
      end

      class << self
        attr_writer :folders

        def note(text)
          Native.note(:step, text)
          @folders&.each { |folder| Native.note_path(:glue, folder) }
        end

        def install
          Libraries.on("Cucumber::Core::Test::Runner", :test_step) { |it| it.prepend(Runner) }
          Libraries.on("Cucumber::Runtime::SupportCode", :invoke_dynamic_step) { |it| it.prepend(SupportCode) }
          Libraries.on("Cucumber::Configuration", :require_dirs) { |it| it.prepend(Configuration) }
        end
      end
    end
  end
end
