# frozen_string_literal: true

module ImpactRunner
  module Resident
    # Spares a fork the parsing of long YAML that an earlier one has parsed: in an application with many locales,
    # that takes longer than all else before the first test. The file is read each time and its text compared,
    # so nothing can be stale.
    module Parsed
      SHORTEST = 4096
      # With a tag, parsing may run anybody's code.
      TAG = /(?:^|[\s\[{,])![!<a-zA-Z]/n
      # Bound now, since tests stub these and the probes watch them.
      READ, WRITE, RENAME = [[IO, :binread], [IO, :binwrite], [File, :rename]].map do |owner, name|
        owner.method("#{name}#{ImpactRecorder::Watch::SUFFIX}")
      end
      # Active Support replaces it by one that takes no keywords.
      LOAD = Marshal.method(:load)

      class << self
        def install
          @folder = ENV.fetch(VARIABLE)
          ImpactRecorder::Libraries.on("Psych", :unsafe_load) do |psych|
            %i[unsafe_load safe_load].each { |name| wrap(psych, name) }
          end
        end

        # The warm-up's last act: it parses the translations, which no checkpoint has loaded.
        def rehearse
          ::I18n.backend.eager_load! if defined?(::I18n.backend)
        rescue StandardError, ScriptError
          nil
        end

        # The block parses the source that it is given.
        def fetch(name, source, options)
          text = text_of(source) or return yield(source)
          key = [name, text.encoding.name, options.except(:filename).inspect, text.b].map { |it| it.to_s.b }.join("\0")
          path = "#{@folder}/#{key.hash}.parsed"
          stored(path, key, options) || yield(source).tap { |data| store(path, key, data) }
        end

        private

        # In place, since a prepended method and Minitest's `stub` would call one another for ever.
        def wrap(psych, name)
          original = psych.method(name)
          psych.singleton_class.remove_method(name)
          psych.define_singleton_method(name) do |source, *rest, **options|
            next original.call(source, *rest, **options) unless rest.empty?

            Parsed.fetch(name, source, options) { |it| original.call(it, **options) }
          end
        end

        def text_of(source)
          is_whole_file = source.instance_of?(File) && source.stat.file? && source.pos <= 3
          text = is_whole_file ? source.pos.then { |start| source.read.tap { source.pos = start } } : source
          text if text.instance_of?(String) && text.bytesize >= SHORTEST && !TAG.match?(text.b)
        end

        def stored(path, key, options)
          bytes = READ.call(path)
          return unless bytes.start_with?(key)

          LOAD.call(bytes.byteslice(key.bytesize..), freeze: options[:freeze])
        rescue StandardError
          nil
        end

        def store(path, key, data)
          draft = "#{path}.#{Process.pid}"
          WRITE.call(draft, key + Marshal.dump(data))
          RENAME.call(draft, path)
        rescue StandardError
          nil
        end
      end
    end
  end
end
