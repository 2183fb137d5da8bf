# frozen_string_literal: true

module ImpactRecorder
  module Probes
    # The files that `config_for` parsed, whose values are asked for by key.
    module Settings
      # The file is still read as usual; this tells the selector how it was used.
      module ConfigFor
        def config_for(name, **)
          Native.note_path(:settings, name.is_a?(::Pathname) ? name : "#{paths["config"].existent.first}/#{name}.yml")
          super
        end
      end

      def self.install = Definitions.on("Rails::Application", :config_for) { |app| app.prepend(ConfigFor) }
    end
  end
end
