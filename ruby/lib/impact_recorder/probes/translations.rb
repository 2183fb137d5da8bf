# frozen_string_literal: true

module ImpactRecorder
  module Probes
    # The keys that I18n looks up, found or not. Fallbacks, defaults and links all pass through `lookup`.
    module Translations
      # Locale files are read once for all tests, so the keys stand in for the read.
      module Loading
        def load_file(filename)
          Native.note_path(:locale_file, filename)
          # A locale written in Ruby is traced like other code.
          return super if filename.to_s.end_with?(".rb")

          Probes.filling("translations", quiet: true) { super }
        end
        protected :load_file
      end

      def self.install
        Libraries.on("I18n::Backend::Base", :load_file) { |base| base.prepend(Loading) }
        Libraries.on("I18n::Backend::Simple::Implementation", :lookup) do |backend|
          Watch.instance_methods_of(backend, %i[lookup], :translation)
          Native.signal("i18n")
        end
      end
    end
  end
end
